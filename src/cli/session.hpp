#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "cli/workspace.hpp"
#include "run/context.hpp"
#include "run/deferral.hpp"
#include "run/unit_tests.hpp"

namespace hw::cli {

/// What `retry` takes over from the run before it.
struct Resumption {
  std::set<RelationName> unfinished;
  std::set<RelationName> deliver_only;
  std::int64_t first_sequence = 0;
  std::optional<lake::SnapshotId> deferred_snapshot;
};

Option defer_option();

/// `--defer`'s target, at `snapshot` or else its latest.
std::unique_ptr<run::Deferral> open_deferral(const project::Project& project, lake::Lake& lake,
                                             const Invocation& invocation, std::optional<lake::SnapshotId> snapshot);

/// For commands that only read: what this lake has is read here, and all else from `--defer`'s target.
std::unique_ptr<run::Deferral> defer_reads(const project::Project& project, lake::Lake& lake,
                                           const lake::LakeState& state, const Invocation& invocation);

/// The project checked against its lake, with the command line's selection: all that comes before a run.
class Session {
 public:
  enum class Purpose {
    Build,  ///< takes the lake's lock, unless the project has errors
    Plan,   ///< reads the lake if there is one, and takes no lock
  };

  Session(const Invocation& invocation, Purpose purpose, const Resumption* resumption = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// An error in the project's own files, or in a node that is selected, upstream or downstream, stops a run.
  [[nodiscard]] bool has_blocking_errors() const;
  /// What to show before the run. Errors that do not stop it are summed up in one warning.
  [[nodiscard]] Diagnostics diagnostics() const;

  /// Asks for what needs confirming, and readies the lake for `--defer`. Call it once, before building.
  void prepare_to_build();

  project::Project project;
  run::RunOptions options;
  analysis::AnalysisOptions analysis_options;
  std::unique_ptr<lake::Lake> lake;
  std::unique_ptr<run::Deferral> deferral;
  std::optional<run::Context> context;
  std::vector<run::UnitTest> unit_tests;

 private:
  void select(const analysis::Analysis& first);
  void check_against_lake(lake::Access access);
  void choose_full_refresh(const lake::LakeState& state);
  void choose_deferred(lake::Journal& journal);
  [[nodiscard]] std::vector<bool> concerned() const;
  void refuse_what_atomic_cannot_do() const;

  const Invocation& invocation_;
  const Resumption* resumption_;
  std::shared_ptr<const analysis::Analysis> analysis_;
  Diagnostics own_diagnostics_;
  std::vector<std::string> only_copies_;                 ///< that `--full-refresh` would discard
  std::vector<const lake::StoredTable*> starting_rows_;  ///< of the deferred target, for tables that keep their rows
  std::optional<lake::LakeState> state_before_;
};

}  // namespace hw::cli
