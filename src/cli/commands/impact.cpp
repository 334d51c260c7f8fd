#include <nlohmann/json.hpp>

#include "cli/graph_source.hpp"
#include "report/lineage_diagram.hpp"
#include "report/lineage_text.hpp"

namespace hw::cli {
namespace {

Exit show_impact(const Invocation& invocation) {
  const std::string format = output_format(invocation, "tree");
  const LoadedGraph loaded = load_graph_from_column(invocation, analysis::Direction::Downstream);
  const lineage::GraphIndex index(loaded.graph);
  const lineage::Impact impact = lineage::impact(index, index.column_named(invocation.value("COLUMN").value_or("")));
  if (format == "json") {
    loaded.print_json(report::impact_json(impact));
  } else if (format == "tree") {
    loaded.print_text(report::impact_text(impact, report::Painter::for_stdout()));
  } else {
    loaded.print_bare(diagram_text(report::impact_diagram(impact), format));
  }
  return Exit::Success;
}

}  // namespace

Command impact_command() { return {"impact", "Show what a change to a column reaches", column_options(), show_impact}; }

}  // namespace hw::cli
