#include "serve/compiled.hpp"

#include <sys/stat.h>

#include <utility>

#include "analysis/graph.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "project/discovery.hpp"

namespace hw::serve {
namespace {

/// The status change time moves with every write, and unlike the modification time no tool can set it back.
void add_file(Hasher& hasher, const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  hasher.add(path.native()).add(status.st_ino).add(status.st_size);
  hasher.add(status.st_ctim.tv_sec).add(status.st_ctim.tv_nsec);
}

}  // namespace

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
  const bool is_folder = fs::is_directory(place_);
  const fs::path folder = is_folder ? place_ : place_.parent_path();
  if (!is_folder) add_file(hasher, place_);
  // A finished run counts, because stored tables take part in the checks.
  for (const char* name : {"headwater.yml", "headwater.lock", "schemas.yml", ".headwater/run_results.json",
                           "manifest.json", "catalog.json"}) {
    add_file(hasher, folder / name);
  }
  if (!is_folder) return hasher.finish().hex();
  if (state_.compiled && state_.compiled->project && state_.compiled->project->front_end) {
    for (const auto& path : state_.compiled->project->front_end->inputs()) add_file(hasher, folder / path);
  }
  auto extensions = project::model_extensions();
  extensions.insert(extensions.end(), {".csv", ".yml", ".yaml"});
  Diagnostics unreadable;  // compiling reports these
  for (const char* name : {"models", "seeds", "macros", "tests", "sources"}) {
    for (const auto& file : project::find_files(folder, name, extensions, unreadable)) {
      add_file(hasher, folder / file);
    }
  }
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

}  // namespace hw::serve
