#include <nlohmann/json.hpp>

#include "cli/graph_source.hpp"
#include "report/lineage_diagram.hpp"
#include "report/lineage_text.hpp"
#include "report/openlineage.hpp"

namespace hw::cli {
namespace {

void print_document(const LoadedGraph& loaded) {
  report::Json head = report::document();
  if (loaded.coverage) head["coverage"] = report::coverage_json(*loaded.coverage);
  report::write_lineage_json(head, loaded.selection(), report::print);
}

void print_trees(const LoadedGraph& loaded) {
  const report::Painter paint = report::Painter::for_stdout();
  std::string text;
  for (const lineage::Relation* relation : loaded.selection()) {
    text += (text.empty() ? "" : "\n") + report::relation_text(*relation, paint);
  }
  loaded.print_text(text);
}

void print_events(const LoadedGraph& loaded) {
  const lineage::GraphIndex index(loaded.graph);
  const Instant time = now();
  std::string text;
  for (const lineage::Relation* relation : loaded.selection()) {
    // No job makes a file that a model reads.
    if (!relation->is_implied || relation->kind == "model") text += report::openlineage_event(index, *relation, time);
  }
  loaded.print_bare(text);
}

Exit show_lineage(const Invocation& invocation) {
  const std::string format = output_format(invocation, "tree");
  const LoadedGraph loaded = load_graph(invocation);
  if (format == "json") {
    print_document(loaded);
  } else if (format == "tree") {
    print_trees(loaded);
  } else if (format == "openlineage") {
    print_events(loaded);
  } else {
    loaded.print_bare(diagram_text(report::lineage_diagram(loaded.selection()), format));
  }
  return Exit::Success;
}

}  // namespace

Command lineage_command() {
  return {"lineage",
          "Show the inputs of every column",
          {selector_option(), exclude_option(),
           choice("--format", {"tree", "json", "mermaid", "dot", "openlineage"}, "How to print it; a tree by default"),
           dbt_option(), offline_option(), var_option(), json_option()},
          show_lineage};
}

}  // namespace hw::cli
