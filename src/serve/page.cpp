#include "serve/page.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "base/embedded.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "live/graph_documents.hpp"
#include "project/discovery.hpp"
#include "report/history.hpp"
#include "serve/lake_documents.hpp"
#include "serve/outcomes.hpp"

namespace hw {
std::span<const EmbeddedFile> explorer_files();
std::span<const EmbeddedFile> openapi_files();
}  // namespace hw

namespace hw::serve {
namespace {

using report::Json;

const Code kNoHistory{"HW0925", "the page was written without the lake's history",
                      "`docs` adds each table's schema versions, snapshots, windows and runs where it can read the "
                      "lake. The graph, the lineage and the SQL do not need it."};

/// All that the page shows of a lake, read in a few queries. Tables are keyed by `RelationName::key()`.
struct History {
  std::map<std::string, std::vector<lake::WriteRecord>> writes;
  lake::LakeState state;
  Outcomes outcomes;
};

History read_history(lake::Lake& lake) {
  History history{lake::read_all_writes(lake), lake::read_state(lake)};
  history.outcomes = Outcomes(lake, history.state, Outcomes::Depth::Recent);
  history.outcomes.forget_data();
  for (auto& [table, windows] : history.state.windows) {
    for (lake::WindowRecord& window : windows) {
      if (window.error) window.error = "";
    }
  }
  return history;
}

History history_of(const live::Compiled& compiled, bool may_connect, Diagnostics& diagnostics) {
  try {
    if (!compiled.project || (!may_connect && lake::is_remote(*compiled.project))) return {};
    const auto lake = lake::Lake::open(*compiled.project);
    return lake ? read_history(*lake) : History();
  } catch (const Failure& failure) {
    throw_if_interrupted();
    diagnostics.push_back(warning(kNoHistory, fmt::format("the page has no history: {}", failure.what())));
    return {};
  }
}

/// A message about a seed or a source may quote its values, and a line of YAML its credentials.
Diagnostics without_data(Diagnostics diagnostics) {
  for (Diagnostic& found : diagnostics) {
    const std::string path = found.span.file ? found.span.file->path : "";
    const bool is_code = project::has_extension(path, ".sql") || project::language_of(path) != nullptr;
    // DuckDB quotes the lines of a file that it cannot read.
    if (is_code && found.message.find('\n') == std::string::npos) continue;
    found = {found.code, found.severity, std::string(found.code->title), {}, "`headwater check` says more"};
    if (!path.empty()) found.span = {make_source(path, "")};
  }
  return diagnostics;
}

Json history_json(const live::Compiled& compiled, const project::Node& node, History& history) {
  const std::string key = node.name.key();
  Json json = {{"schema", report::schema_json(node.name, history.writes[key])},
               {"snapshots", report::snapshots_json(node.name, history.writes[key])},
               {"runs", history.outcomes.of(node.name)}};
  // A dynamic partition's label is a value of the table.
  const bool has_windows = node.write.traits().has_windows;
  json["partitions"] =
      has_windows ? partitions_json(compiled, node, nullptr, history.state) : Json{{"partitions", Json::array()}};
  return json;
}

/// The lines that web/src/api/embedded.ts reads.
std::string data_lines(const live::Compiled& compiled, History history) {
  std::string lines = report::to_text(live::overview_json(compiled, without_data(compiled.diagnostics), false), false);
  lines += report::to_text(history.outcomes.latest(), false);
  for (const lineage::Relation& relation : compiled.graph.relations) {
    throw_if_interrupted();
    Json entry = {{"relation", live::detail_json(compiled.index, relation)}};
    const auto name = compiled.project && !relation.is_implied ? parse_relation_name(relation.name) : std::nullopt;
    if (const auto id = name ? compiled.project->find(*name) : std::nullopt) {
      entry["history"] = history_json(compiled, compiled.project->nodes[*id], history);
    }
    lines += report::to_text(entry, false);
  }
  return lines;
}

}  // namespace

std::string_view explorer_page() { return explorer_files().front().content; }

std::string_view openapi_document() { return openapi_files().front().content; }

std::string offline_page(const live::Compiled& compiled, bool may_connect, Diagnostics& diagnostics) {
  // In JSON a `<` stands only inside a string, where its escape means the same and cannot end the element.
  const std::string data =
      replace_all(data_lines(compiled, history_of(compiled, may_connect, diagnostics)), "<", "\\u003c");
  std::string page(explorer_page());
  return page.insert(page.rfind("</body>"), R"(<script id="project-data" type="text/plain">)" + data + "</script>\n");
}

}  // namespace hw::serve
