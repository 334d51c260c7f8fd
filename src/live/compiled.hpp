#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "analysis/analysis.hpp"
#include "dbt/lineage/manifest_lineage.hpp"
#include "lineage/graph_index.hpp"

namespace hw::live {

/// A project, or a dbt manifest, as its files were at one moment.
struct Compiled {
  Compiled(project::Project loaded, analysis::Analysis analysed);
  explicit Compiled(dbt::ManifestLineage manifest);
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  lineage::Graph graph;
  lineage::GraphIndex index{graph};
  Diagnostics diagnostics;
  analysis::Analysis analysis;  ///< empty for a manifest
  /// Exactly one of these is set.
  std::optional<project::Project> project;
  std::optional<dbt::Coverage> coverage;
};
using CompiledPtr = std::shared_ptr<const Compiled>;

/// Compiles a project again whenever its files have changed. Safe to use from several threads.
class WatchedProject {
 public:
  struct State {
    CompiledPtr compiled;
    /// Why the files as they are now cannot be compiled at all. `compiled` is then the last that could.
    std::optional<Diagnostic> failure;
    std::string revision;
  };

  /// `place` is a project's folder or a manifest. Throws where `compile` does, this first time only.
  WatchedProject(std::filesystem::path place, std::function<CompiledPtr()> compile);

  /// Looks at the files first, and waits for any compilation that they call for.
  State current();

 private:
  [[nodiscard]] std::string stamp() const;

  std::filesystem::path place_;
  std::function<CompiledPtr()> compile_;
  std::mutex mutex_;
  State state_;
};

}  // namespace hw::live
