#include "diff/baseline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <variant>

#include "analysis/analyser.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "diff/changes.hpp"

namespace hw::diff {
namespace {

const Code kBadBaseline{"HW0152", "the project cannot be read as it was in a commit",
                        "`diff` and `changed:` load headwater.yml from the commit, and it cannot be parsed there. "
                        "Compare with another commit."};

/// A model's relative paths resolve against the current directory.
class InDirectory {
 public:
  explicit InDirectory(const fs::path& directory) { fs::current_path(directory); }
  InDirectory(const InDirectory&) = delete;
  InDirectory& operator=(const InDirectory&) = delete;
  ~InDirectory() {
    std::error_code gone;
    fs::current_path(former_, gone);
  }

 private:
  fs::path former_ = fs::current_path();
};

/// The target, or a variable, may be newer than the commit.
project::Project load_old_project(const std::shared_ptr<const project::FileProvider>& files,
                                  project::LoadOptions options, const project::Commit& commit) {
  try {
    const auto targets = project::load_settings(files, options.on("")).settings.target_names;
    if (std::ranges::count(targets, options.target) == 0) options.target.clear();
    const project::Project old = project::load_settings(files, options.on(options.target));
    if (old.front_end) return project::load_project(files, options);
    const project::Settings& settings = old.settings;
    std::erase_if(options.variables, [&](const std::string& assignment) {
      const auto named = [&](const auto& entry) {
        return iequals(entry.first, assignment.substr(0, assignment.find('=')));
      };
      return std::ranges::none_of(settings.vars, named) && std::ranges::none_of(settings.unset_vars, named);
    });
    return project::load_project(files, options);
  } catch (const Failure& failure) {
    throw Failure(kBadBaseline, fmt::format("in {}, {}", commit.description, failure.what()), failure.diagnostic.span,
                  "compare with another commit");
  }
}

/// Gives each source that could not be described its columns of today. Returns whether there was one.
bool borrow_sources(project::Project& old, const Analysis& old_analysis, const project::Project& project,
                    const Analysis& analysis) {
  bool borrowed = false;
  for (NodeId id = 0; id < old.nodes.size(); ++id) {
    const auto& node = old.nodes[id];
    if (!std::holds_alternative<project::Source>(node.body) || old_analysis.nodes[id].state == NodeState::Bound)
      continue;
    const auto now = project.find(node.name);
    if (!now || !analysis.nodes[*now].binding) continue;
    borrowed = old.recorded.sources.emplace(node.name.key(), analysis.nodes[*now].binding->columns).second || borrowed;
  }
  return borrowed;
}

}  // namespace

Baseline load_baseline(const project::Project& project, const Analysis& analysis, const project::LoadOptions& options,
                       const std::string& git_ref, analysis::Outside outside) {
  const project::Repository repository(project.root);
  Baseline baseline{repository.resolve(git_ref)};
  const auto files = repository.files_at(baseline.commit);
  if (!project::is_project(files->root())) return baseline;

  project::Project old = load_old_project(files, options, baseline.commit);
  old.recorded.sources.insert(project.recorded.sources.begin(), project.recorded.sources.end());
  old.recorded.sinks.insert(project.recorded.sinks.begin(), project.recorded.sinks.end());
  const InDirectory entered(old.root);
  analysis::Analyser analyser(analysis, analysis::Analyser::Mode::InMemory);
  Analysis old_analysis = analyser.analyse(old, {.outside = outside});
  if (borrow_sources(old, old_analysis, project, analysis)) old_analysis = analyser.analyse(old, {.outside = outside});
  baseline.version = version_of(old, old_analysis);
  return baseline;
}

std::vector<RelationName> changed_nodes(const project::Project& project, const Analysis& analysis,
                                        const project::LoadOptions& options, const std::string& git_ref) {
  const auto baseline = load_baseline(project, analysis, options, git_ref);
  std::vector<RelationName> names;
  for (const auto& change : compare(baseline.version, version_of(project, analysis)).relations) {
    const auto id = project.ids.find(lower(change.name));
    if (id != project.ids.end()) names.push_back(project.nodes[id->second].name);
  }
  return names;
}

}  // namespace hw::diff
