#include "report/diff.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/analyser.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "cli/workspace.hpp"
#include "diff/baseline.hpp"
#include "report/diagnostics.hpp"
#include "run/development_tables.hpp"

namespace hw::cli {
namespace {

const Code kNothingToCompare{"HW0153", "there are no tables to compare",
                             "`diff --data TARGET` compares the tables built here with those that TARGET has built, "
                             "and one side has none."};

const Code kOneCatalog{"HW1204", "only one of two manifests has a catalog",
                       "A catalog lists columns and types that the SQL does not show. On one side alone, they would "
                       "look added, removed or retyped. So both sides are compared by their SQL and YAML."};

report::DiffFormat format_of(const Invocation& invocation) {
  const std::string format = output_format(invocation, "text");
  if (format == "json") return report::DiffFormat::Json;
  return format == "markdown" ? report::DiffFormat::Markdown : report::DiffFormat::Text;
}

Exit gate(const Invocation& invocation, bool breaking, bool changed) {
  const auto level = invocation.value("--fail-on");
  return level && (breaking || (changed && level == "change")) ? Exit::Problem : Exit::Success;
}

Exit show(const Invocation& invocation, const report::DiffBase& base, const diff::Changes& changes) {
  report::print(render_diff(base, changes, format_of(invocation)));
  return gate(invocation, changes.is_breaking(), !changes.relations.empty());
}

Exit diff_commit(const Invocation& invocation) {
  const auto project = open_project(invocation);
  const auto outside = invocation.has("--offline") ? analysis::Outside::Offline : analysis::Outside::Recorded;
  const auto analysis = analysis::analyse(project, {.outside = outside});
  const auto baseline = diff::load_baseline(project, analysis, load_options(invocation),
                                            invocation.value("GIT_REF").value_or(""), outside);
  return show(invocation, {baseline.commit.description, baseline.commit.id},
              diff::compare(baseline.version, diff::version_of(project, analysis)));
}

Exit diff_manifests(const Invocation& invocation) {
  auto paths = invocation.values("--dbt");
  if (const auto base = invocation.value("GIT_REF")) paths.insert(paths.begin(), *base);
  if (paths.size() != 2) throw UsageError("diff compares two manifests", "write `headwater diff --dbt OLD --dbt NEW`");
  auto old_manifest = dbt::manifest_lineage(paths[0]);
  auto manifest = dbt::manifest_lineage(paths[1]);
  if (old_manifest.has_catalog != manifest.has_catalog) {
    const std::string& cataloged = paths[manifest.has_catalog ? 1 : 0];
    (manifest.has_catalog ? manifest : old_manifest) = dbt::manifest_lineage(cataloged, false);
    report::print_diagnostics(
        {note(kOneCatalog, fmt::format("only {} has a catalog, so it is left out", cataloged), {},
              "write one on both sides, with `dbt docs generate` or dbt 2's `dbt compile --write-catalog`")});
  }
  const auto before = diff::version_of(std::move(old_manifest));
  const std::string coverage = describe(manifest.coverage);
  const Exit exit = show(invocation, {paths[0]}, diff::compare(before, diff::version_of(std::move(manifest))));
  if (format_of(invocation) == report::DiffFormat::Text) {
    report::print("\n" + coverage);
  } else {
    report::print_error(coverage);
  }
  return exit;
}

std::vector<bool> tables_to_compare(const project::Project& project, const Invocation& invocation) {
  if (!invocation.has("--select")) return std::vector<bool>(project.nodes.size(), true);
  Invocation selection = invocation;
  selection.given["SELECTOR"] = invocation.values("--select");
  return selected_nodes(project, analysis::analyse(project, {.outside = analysis::Outside::Offline}), selection);
}

Exit diff_data(const Invocation& invocation) {
  const auto project = open_project(invocation);
  const std::string target = *invocation.value("--data");
  if (target == project.settings.target.name) {
    throw UsageError(fmt::format("`{}` is the target in use", target),
                     "name another, or choose this side with --target");
  }
  const auto other_project = project::load_settings(project.root, project.options.on(target));
  const auto here = open_lake(project);
  const auto there = here->attach_beside(other_project);
  if (!there) {
    throw Failure(kNothingToCompare, fmt::format("nothing has been built in target `{}`", target), {},
                  fmt::format("`headwater run --target {}` builds it", shell_word(target)));
  }
  const auto state = lake::read_state(*here);
  const auto other_state = lake::read_state(*there);
  const auto side = [](const lake::Lake& lake, const lake::LakeState& at, const lake::StoredTable& table) {
    // Pinned, so that a run in either target cannot move the rows between two queries.
    return diff::TableSide{
        table.is_view ? lake.table(table.name) : duck::sql("(FROM {})", lake.table_at(table.name, *at.snapshot)),
        table.columns};
  };
  const auto selected = tables_to_compare(project, invocation);
  const auto outdated = run::outdated_tables(project, state, other_state, target);
  Diagnostics warnings;
  std::vector<diff::DataDifference> tables;
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const auto& node = project.nodes[id];
    const auto* table = state.find(node.name);
    if (!selected[id] || table == nullptr || table->is_view) continue;
    if (const auto old = outdated.find(node.name); old != outdated.end()) {
      warnings.push_back(
          run::outdated_table(node.name, old->second, ", so it may differ for that reason alone", target));
    }
    const auto* other = other_state.find(node.name);
    if (other == nullptr && node.write.renamed_from) other = other_state.find(node.write.renamed_from->value);
    const auto before = other == nullptr ? std::nullopt : std::optional(side(*there, other_state, *other));
    tables.push_back(diff::compare_data(here->connection(), node, before, side(*here, state, *table)));
  }
  if (tables.empty()) {
    // A comparison of nothing must not pass for one that found no difference.
    warnings.push_back(
        warning(kNothingToCompare, "none of these tables has been built here, so nothing was compared", {},
                fmt::format("build what you changed with `headwater run SELECTOR --defer {}`; views are not compared",
                            shell_word(target))));
  }
  report::print_diagnostics(warnings);
  report::print(render_data_diff(target, tables, format_of(invocation)));
  const bool breaking = std::ranges::any_of(tables, [](const diff::DataDifference& table) {
    return std::ranges::any_of(table.schema, [](const auto& column) { return column.change != diff::Change::Added; });
  });
  return gate(invocation, breaking, std::ranges::any_of(tables, &diff::DataDifference::differs));
}

Exit run_diff(const Invocation& invocation) {
  format_of(invocation);
  if (invocation.has("--data")) {
    if (!invocation.has("GIT_REF") && !invocation.has("--dbt")) return diff_data(invocation);
    throw UsageError("--data compares two targets, not commits or manifests", "choose tables with --select");
  }
  if (invocation.has("--select")) throw UsageError("--select goes with --data", "without it, diff covers every model");
  return invocation.has("--dbt") ? diff_manifests(invocation) : diff_commit(invocation);
}

}  // namespace

Command diff_command() {
  return {
      "diff",
      "Show what a change does to each column, and downstream",
      {optional_argument("GIT_REF", "The commit to compare with; by default the merge base with the default branch"),
       choice("--format", {"text", "json", "markdown"}, "How to print the result"), json_option(),
       choice("--fail-on", {"breaking", "change"}, "Exit with status 1 on a breaking change, or on any"),
       repeated("--dbt", "MANIFEST", "Compare two dbt manifests: --dbt OLD --dbt NEW"),
       option("--data", "TARGET", "Compare the rows of the tables built here with that target's"),
       repeated("--select", "SELECTOR", "With --data, compare only these"), offline_option(), var_option()},
      run_diff};
}

}  // namespace hw::cli
