#include "dbt/lineage/manifest_lineage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "dbt/lineage/resolve.hpp"

namespace hw::dbt {
namespace {

Coverage coverage_of(const lineage::Graph& graph) {
  Coverage coverage;
  std::map<std::string, std::size_t> reasons;
  for (const lineage::Relation& relation : graph.relations) {
    if (relation.kind != "model") continue;
    if (relation.open) ++coverage.open_models;
    coverage.columns += relation.columns.size();
    for (const lineage::GraphColumn& column : relation.columns) {
      const auto* opaque = std::get_if<lineage::Opaque>(&column.origin);
      ++(opaque != nullptr ? reasons[opaque->reason] : coverage.resolved);
    }
  }
  for (const auto& [reason, columns] : reasons) coverage.reasons.push_back({reason, columns});
  std::ranges::stable_sort(coverage.reasons, std::greater{}, &Coverage::Reason::columns);
  return coverage;
}

std::string counted(std::size_t count, std::string_view noun) {
  return count_of(static_cast<std::int64_t>(count), noun);
}

}  // namespace

std::string describe(const Coverage& coverage) {
  constexpr std::size_t kShown = 5;
  std::string text = fmt::format("Resolved {} of {}", split(counted(coverage.resolved, "column"), ' ').front(),
                                 counted(coverage.columns, "column"));
  if (coverage.columns > 0) {
    // Rounded down, so that only all of them are 100%.
    const std::size_t tenths = 1000 * coverage.resolved / coverage.columns;
    text += fmt::format(" ({}.{}%)", tenths / 10, tenths % 10);
  }
  text += ".\n";
  for (std::size_t i = 0; i < std::min(kShown, coverage.reasons.size()); ++i) {
    text += fmt::format("  {} opaque: {}\n", coverage.reasons[i].columns, printable(coverage.reasons[i].reason));
  }
  if (coverage.open_models > 0) {
    text += fmt::format("{} may have more columns; the catalog.json of `dbt docs generate` lists them.\n",
                        counted(coverage.open_models, "model"));
  }
  return text;
}

ManifestLineage manifest_lineage(const std::filesystem::path& manifest, bool use_catalog) {
  Manifest dbt = read_manifest(manifest);
  for (Node& node : dbt.nodes) {
    if (!use_catalog) node.cataloged.reset();
  }
  add_unlisted_dependencies(dbt);
  Resolver resolver(dbt);
  resolver.resolve_all();

  ManifestLineage result{
      .graph = {.project = dbt.project}, .diagnostics = dbt.diagnostics, .adapter = dbt.warehouse.adapter};
  append(result.diagnostics, resolver.diagnostics);
  sort_diagnostics(result.diagnostics);
  for (std::size_t i = 0; i < dbt.nodes.size(); ++i) {
    NodeLineage& node = resolver.nodes[i];
    result.has_catalog = result.has_catalog || dbt.nodes[i].cataloged;
    if (dbt.nodes[i].is_query()) result.logic.emplace(node.relation.name, std::move(node.logic));
    if (dbt.nodes[i].kind != NodeKind::Test) result.graph.relations.push_back(std::move(node.relation));
  }
  std::ranges::sort(result.graph.relations, {}, &lineage::Relation::name);
  result.coverage = coverage_of(result.graph);
  return result;
}

}  // namespace hw::dbt
