#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph.hpp"
#include "cli/command.hpp"
#include "dbt/lineage/manifest_lineage.hpp"
#include "report/diagram.hpp"
#include "report/lineage_json.hpp"

namespace hw::cli {

/// The graph of the project, or of the manifest that `--dbt` names.
struct LoadedGraph {
  lineage::Graph graph;
  /// By relation: whether SELECTOR and `--exclude` choose it.
  std::vector<bool> selected;
  std::optional<dbt::Coverage> coverage;
  /// Either the project, or the manifest's adapter.
  std::shared_ptr<const project::Project> project;
  std::string adapter;

  [[nodiscard]] report::Relations selection() const;

  /// Each prints an answer, and with it a manifest's coverage.
  void print_text(const std::string& text) const;
  void print_json(report::Json json) const;
  /// For a format that has no room for coverage, which goes to stderr.
  void print_bare(const std::string& text) const;
};

Option dbt_option();

/// Both print the diagnostics. Errors in the project do not stop them: what is broken is opaque in the graph.
LoadedGraph load_graph(const Invocation& invocation);
/// At least the part that lies in `direction` of the COLUMN argument.
LoadedGraph load_graph_from_column(const Invocation& invocation, analysis::Direction direction);

std::string diagram_text(const report::Diagram& diagram, const std::string& format);

/// Those of `trace` and `impact`.
std::vector<Option> column_options();

}  // namespace hw::cli
