#include "live/compiled.hpp"

#include <utility>

#include "analysis/graph.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "live/stamps.hpp"

namespace hw::live {

Compiled::Compiled(project::Project loaded, analysis::Analysis analysed)
    : graph(analysis::build_graph(loaded, analysed)),
      diagnostics(analysed.diagnostics),
      analysis(std::move(analysed)),
      project(std::move(loaded)) {}

Compiled::Compiled(dbt::ManifestLineage manifest)
    : graph(std::move(manifest.graph)),
      diagnostics(std::move(manifest.diagnostics)),
      coverage(std::move(manifest.coverage)) {}

WatchedProject::WatchedProject(fs::path place, std::function<CompiledPtr()> compile)
    : place_(std::move(place)), compile_(std::move(compile)) {
  state_.revision = stamp();
  state_.compiled = compile_();
  // Only now are a dbt project's files known.
  if (state_.compiled->project && state_.compiled->project->front_end) state_.revision = stamp();
}

std::string WatchedProject::stamp() const {
  Hasher hasher;
  const bool has_project = state_.compiled && state_.compiled->project;
  const auto front_end = has_project ? state_.compiled->project->front_end : nullptr;
  for (const auto& [path, stamp] : stamp_files(place_, front_end ? front_end->inputs() : std::vector<std::string>()))
    hasher.add(path).add(stamp);
  return hasher.finish().hex();
}

WatchedProject::State WatchedProject::current() {
  const std::scoped_lock lock(mutex_);
  const std::string revision = stamp();
  if (revision == state_.revision) return state_;
  try {
    state_ = {compile_(), std::nullopt, revision};
  } catch (const Failure& failure) {
    throw_if_interrupted();
    state_ = {state_.compiled, failure.diagnostic, revision};
  }
  return state_;
}

}  // namespace hw::live
