#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/graph_source.hpp"

namespace hw::cli {
namespace {

std::string details(const report::Relations& nodes) {
  std::vector<std::vector<std::string>> rows;
  for (const lineage::Relation* node : nodes) {
    rows.push_back({node->name, node->kind, node->materialized, join(node->tags, ","),
                    node->span.file ? node->span.file->path : ""});
  }
  return text_table({"name", "kind", "materialized", "tags", "file"}, rows);
}

Exit list(const Invocation& invocation) {
  const LoadedGraph loaded = load_graph(invocation);
  report::Relations nodes = loaded.selection();
  std::erase_if(nodes, [](const lineage::Relation* relation) { return relation->is_implied; });
  if (invocation.has("--json")) {
    report::Json json = report::document();
    json["nodes"] = report::Json::array();
    for (const lineage::Relation* node : nodes) json["nodes"].push_back(report::relation_summary_json(*node));
    loaded.print_json(std::move(json));
  } else if (invocation.has("--long")) {
    loaded.print_text(details(nodes));
  } else {
    std::string names;
    for (const lineage::Relation* node : nodes) names += printable(node->name) + "\n";
    loaded.print_bare(names);
  }
  return Exit::Success;
}

}  // namespace

Command ls_command() {
  return {"ls",
          "List models, seeds and sources",
          {selector_option(), exclude_option(), flag("--long", "Show each one's kind, materialization, tags and file"),
           dbt_option(), offline_option(), var_option(), json_option()},
          list};
}

}  // namespace hw::cli
