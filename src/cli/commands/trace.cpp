#include <nlohmann/json.hpp>

#include "cli/graph_source.hpp"
#include "report/lineage_diagram.hpp"
#include "report/lineage_text.hpp"

namespace hw::cli {
namespace {

Exit show_trace(const Invocation& invocation) {
  const std::string format = output_format(invocation, "tree");
  const LoadedGraph loaded = load_graph_from_column(invocation, analysis::Direction::Upstream);
  const lineage::GraphIndex index(loaded.graph);
  const lineage::Trace trace = lineage::trace(index, index.column_named(invocation.value("COLUMN").value_or("")));
  if (format == "json") {
    loaded.print_json(report::trace_json(trace));
  } else if (format == "tree") {
    loaded.print_text(report::trace_text(trace, report::Painter::for_stdout()));
  } else {
    loaded.print_bare(diagram_text(report::trace_diagram(trace), format));
  }
  return Exit::Success;
}

}  // namespace

Command trace_command() { return {"trace", "Show where a column comes from", column_options(), show_trace}; }

}  // namespace hw::cli
