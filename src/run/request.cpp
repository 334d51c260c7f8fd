#include "run/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "diff/baseline.hpp"
#include "project/config_reader.hpp"
#include "project/selectors.hpp"

namespace hw::run {
namespace {

/// Selects among the nodes and, after them, the tests that have names for it.
class Chooser {
 public:
  Chooser(const project::Project& project, const analysis::Analysis& analysis, const Selectors& selectors)
      : selection_{selectors.include, selectors.exclude} {
    selection_.changed = [&](const std::string& ref) {
      return diff::changed_nodes(project, analysis, selectors.load, ref);
    };
    selection_.has_dbt_methods = project.front_end != nullptr;
    use_named(project, selectors.named);
    for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
      const project::Node& node = project.nodes[id];
      all_.push_back({node.name,
                      {},
                      node.span.file ? node.span.file->path : "",
                      node.tags,
                      analysis.nodes[id].inputs,
                      node.labels});
    }
    for (const analysis::Test& test : analysis.tests) {
      if (!test.rendered) continue;
      project::Selectable& added = all_.emplace_back(
          project::Selectable{{"", test.name}, {}, test.span.file->path, {}, test.reads, test.rendered->labels});
      for (const std::string& label : added.labels) {
        if (label.starts_with("tag:")) added.tags.push_back(label.substr(4));
      }
    }
  }

  [[nodiscard]] std::vector<bool> chosen() const { return project::select(all_, selection_); }

  [[nodiscard]] std::vector<bool> excluded() const {
    project::Selection others = selection_;
    others.include = std::exchange(others.exclude, {});
    return others.include.empty() ? std::vector<bool>(all_.size()) : project::select(all_, others);
  }

 private:
  void use_named(const project::Project& project, const std::string& name) {
    const bool takes_default = name.empty() && selection_.include.empty() && selection_.exclude.empty();
    std::vector<std::string> names;
    for (const auto& [known, named] : project.selections) {
      names.push_back(known);
      if (known != name && !(takes_default && named.is_default)) continue;
      selection_.include = named.include;
      selection_.exclude.insert(selection_.exclude.end(), named.exclude.begin(), named.exclude.end());
      return;
    }
    if (name.empty()) return;
    throw UsageError(fmt::format("the project has no selector `{}`", name),
                     names.empty() ? "define it in selectors.yml" : project::choose_from(name, names));
  }

  project::Selection selection_;
  std::vector<project::Selectable> all_;
};

}  // namespace

std::vector<bool> select_nodes(const project::Project& project, const analysis::Analysis& analysis,
                               const Selectors& selectors) {
  std::vector<bool> chosen = Chooser(project, analysis, selectors).chosen();
  chosen.resize(project.nodes.size());
  return chosen;
}

std::vector<bool> select_tests(const project::Project& project, const analysis::Analysis& analysis,
                               const Selectors& selectors) {
  const Chooser chooser(project, analysis, selectors);
  const std::vector<bool> chosen = chooser.chosen();
  const std::vector<bool> excluded = chooser.excluded();
  std::vector<bool> tests;
  std::size_t next = project.nodes.size();
  for (const analysis::Test& test : analysis.tests) {
    const std::size_t own = test.rendered ? next++ : test.node;
    const auto has = [&](const std::vector<bool>& marks) {
      return marks[own] || marks[test.node] ||
             (test.rendered && std::ranges::any_of(test.reads, [&](project::NodeId id) { return marks[id]; }));
    };
    tests.push_back(has(chosen) && !has(excluded));
  }
  return tests;
}

}  // namespace hw::run
