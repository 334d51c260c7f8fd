#pragma once

#include <memory>

#include "analysis/analysis.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// How much of what lies outside the project's text a pass asks about.
enum class Asks { Everything, WhatIsNew, WhatIsNewAndTemplates, Nothing };

/// Analyses a project, and then each later version of it. A script is compiled again only if its text, or a macro or
/// variable that it names, has changed. It is bound again only then, or if the columns that it reads have changed, or
/// if nothing proves that its binding still holds: it has errors, reads files, or has no plan.
///
/// It keeps what the latest version needs and no more, and holds no connection between calls. A copy is cheap, and
/// goes its own way.
class Analyser {
 public:
  enum class Mode {
    Cached,    ///< starts from the cache in `.headwater/`, and keeps that up to date
    InMemory,  ///< leaves that cache alone
    /// For text that nobody has saved. DuckDB can reach no file or network, so seeds, sources and files are known only
    /// from the analysis that this starts from.
    Sandboxed,
  };

  Analyser() = default;
  explicit Analyser(Mode mode) : mode_(mode) {}
  /// Goes on from an analysis of nearly the same project.
  Analyser(const Analysis& start, Mode mode) : mode_(mode), memory_(start.memory) {}

  /// Settles every node. Writes nothing to the lake, and throws only when interrupted.
  Analysis analyse(const project::Project& project, const AnalysisOptions& options = {});
  /// The same once a run has added to `options.discovered`: no seed, source or sink is asked a second time.
  Analysis resume(const project::Project& project, const AnalysisOptions& options);

  /// The same after edits, which also renders templates again.
  Analysis revise(const project::Project& project, const AnalysisOptions& options);

  /// Brings `analysis` up to date with an edit inside one SQL model, at the cost of only what the edit reaches. It
  /// binds in `warm`, which has the project's time zone, since opening DuckDB would take longer than all the rest.
  ///
  /// It asks no source or sink, so what they would say of those nodes is missing until `analyse` is next called. False,
  /// with `analysis` as it was, where the edit changes the order of the nodes. After a throw `analysis` is unusable.
  bool follow_edit(const project::Project& project, const AnalysisOptions& options, NodeId edited, Analysis& analysis,
                   const duck::Database& warm) const;

 private:
  Analysis update(const project::Project& project, const AnalysisOptions& options, Asks asks);

  Mode mode_ = Mode::Cached;
  std::shared_ptr<const Memory> memory_;
};

/// For a caller that analyses once.
Analysis analyse(const project::Project& project, const AnalysisOptions& options = {});

}  // namespace hw::analysis
