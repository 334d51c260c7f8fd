#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/graph_source.hpp"
#include "report/diagnostics.hpp"
#include "report/lineage_diagram.hpp"
#include "report/lineage_text.hpp"
#include "report/openlineage/events.hpp"
#include "report/openlineage/transport.hpp"

namespace hw::cli {
namespace {

namespace openlineage = report::openlineage;

const Code kNoNamespace{
    "HW1503", "a dbt manifest does not say where its warehouse is",
    "OpenLineage names a dataset after the server that holds it, so that the events of different "
    "tools meet. dbt keeps that in profiles.yml and not in the manifest, so `--namespace` gives it."};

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

openlineage::Datasets datasets_of(const LoadedGraph& loaded, const Invocation& invocation) {
  const auto chosen = invocation.value("--namespace");
  if (loaded.project) return {*loaded.project, chosen};
  if (chosen || loaded.adapter == "bigquery") return openlineage::Datasets(chosen.value_or(loaded.adapter));
  const std::string made_up = loaded.adapter + "://" + loaded.graph.project;
  report::print_diagnostics({warning(kNoNamespace, "the datasets are in the made-up namespace " + made_up, {},
                                     "give the warehouse's, as in `--namespace postgres://HOST:5432`")});
  return openlineage::Datasets(made_up);
}

std::vector<std::string> lineage_events(const LoadedGraph& loaded, const Invocation& invocation) {
  const lineage::GraphIndex index(loaded.graph);
  const openlineage::Datasets datasets = datasets_of(loaded, invocation);
  std::vector<std::string> events;
  for (const lineage::Relation* relation : loaded.selection()) {
    // No job makes a file that a model reads.
    if (relation->is_implied && relation->kind != "model") continue;
    for (const auto state : {openlineage::State::Start, openlineage::State::Complete}) {
      events.push_back(event_text(index, datasets, *relation,
                                  {.state = state, .time = now(), .sinks = datasets.destinations(*relation)}));
    }
  }
  return events;
}

Exit send_lineage(const Invocation& invocation) {
  if (output_format(invocation, "openlineage") != "openlineage")
    throw UsageError("--send posts OpenLineage events only");
  openlineage::Transport transport;
  const auto events = lineage_events(load_graph(invocation), invocation);
  for (const auto& event : events) transport.send(event);
  if (auto problem = transport.finish()) throw Failure(std::move(*problem));
  report::print("Sent " + count_of(std::ssize(events), "event") + "\n");
  return Exit::Success;
}

Exit show_lineage(const Invocation& invocation) {
  if (invocation.has("--send")) return send_lineage(invocation);
  const std::string format = output_format(invocation, "tree");
  const LoadedGraph loaded = load_graph(invocation);
  if (format == "json") {
    print_document(loaded);
  } else if (format == "tree") {
    print_trees(loaded);
  } else if (format == "openlineage") {
    loaded.print_bare(join(lineage_events(loaded, invocation), ""));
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
           flag("--send", "Post OpenLineage events to OPENLINEAGE_URL"),
           option("--namespace", "URI", "The OpenLineage namespace of the tables"), dbt_option(), offline_option(),
           var_option(), json_option()},
          show_lineage};
}

}  // namespace hw::cli
