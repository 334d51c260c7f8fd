#include "serve/api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "live/graph_documents.hpp"
#include "report/diagnostics.hpp"
#include "report/history.hpp"
#include "report/lineage_json.hpp"
#include "report/run_json.hpp"
#include "run/run.hpp"
#include "serve/lake_documents.hpp"
#include "serve/outcomes.hpp"
#include "serve/page.hpp"

namespace hw::serve {
namespace {

using report::Json;

/// One request, and the project as it was when the request came.
struct Call {
  Services& services;
  const Request& request;
  live::WatchedProject::State state;

  [[nodiscard]] const live::Compiled& compiled() const { return *state.compiled; }

  [[nodiscard]] const std::string& parameter(const std::string& name) const {
    const auto found = request.query.find(name);
    if (found == request.query.end()) throw Refusal(Status::BadRequest, fmt::format("this route needs `{}`", name));
    return found->second;
  }

  /// Unordered, since an ordered object takes quadratic time to parse.
  [[nodiscard]] nlohmann::json body() const {
    const auto is_shallow = [](int depth, auto /*event*/, const auto& /*value*/) { return depth <= 2; };
    auto json = nlohmann::json::parse(request.body, is_shallow, false);
    if (!json.is_object()) throw Refusal(Status::BadRequest, "the body is not a JSON object");
    return json;
  }

  [[nodiscard]] Diagnostics diagnostics() const {
    return state.failure ? Diagnostics{*state.failure} : compiled().diagnostics;
  }

  [[nodiscard]] std::string from_lake(const std::function<Json(lake::Lake*)>& reader) const {
    return report::to_text(services.lake.read(state.compiled, reader), false);
  }
};

std::string text_of(const nlohmann::json& value, std::string_view what) {
  if (!value.is_string()) throw Refusal(Status::BadRequest, fmt::format("{} must be a string", what));
  return value.get<std::string>();
}

const project::Node& node_named(const live::Compiled& compiled, const std::string& name) {
  if (!compiled.project) throw Refusal(Status::NotFound, "a dbt manifest has no lake and no drafts");
  const auto parsed = parse_relation_name(name);
  if (const auto id = parsed ? compiled.project->find(*parsed) : std::nullopt) return compiled.project->nodes[*id];
  std::vector<std::string> names;
  for (const project::Node& node : compiled.project->nodes) names.push_back(node.name.str());
  throw Refusal(Status::NotFound, fmt::format("the project has no `{}`", name), did_you_mean(name, names));
}

lineage::ColumnRef column_named(const Call& call) {
  const std::string& name = call.parameter("column");
  try {
    return call.compiled().index.column_named(name);
  } catch (const Failure& failure) {
    throw Refusal(Status::NotFound, failure.diagnostic);
  }
}

Json with_coverage(const Call& call, Json json) {
  if (call.compiled().coverage) json["coverage"] = report::coverage_json(*call.compiled().coverage);
  return json;
}

std::string get_revision(const Call& call) {
  Json json = report::document();
  json["project"] = call.state.revision;
  json["lake"] = call.services.lake.revision(call.state.compiled);
  return report::to_text(json, false);
}

std::string get_project(const Call& call) {
  return report::to_text(live::overview_json(call.compiled(), call.diagnostics(), true), false);
}

std::string post_relations(const Call& call) {
  nlohmann::json body = call.body();
  if (!body["names"].is_array()) throw Refusal(Status::BadRequest, "`names` must be a list");
  std::set<std::string> names;
  for (const auto& name : body["names"]) names.insert(text_of(name, "each of `names`"));
  Json json = report::document();
  Json& relations = json["relations"] = Json::array();
  const lineage::GraphIndex& index = call.compiled().index;
  for (const std::string& name : names) {
    if (const auto* relation = index.find(name)) relations.push_back(live::detail_json(index, *relation));
  }
  return report::to_text(json, false);
}

std::string get_check(const Call& call) {
  Json json = report::document();
  json["analysed"] = call.compiled().analysis.analysed;
  json["diagnostics"] = report::diagnostics_json(call.diagnostics());
  return report::to_text(json, false);
}

std::string get_lineage(const Call& call) {
  report::Relations relations;
  for (const lineage::Relation& relation : call.compiled().graph.relations) relations.push_back(&relation);
  std::string text;
  report::write_lineage_json(with_coverage(call, report::document()), relations,
                             [&](std::string_view part) { text += part; });
  return text;
}

std::string get_trace(const Call& call) {
  const auto trace = lineage::trace(call.compiled().index, column_named(call));
  return report::to_text(with_coverage(call, report::trace_json(trace)), false);
}

std::string get_impact(const Call& call) {
  const auto impact = lineage::impact(call.compiled().index, column_named(call));
  return report::to_text(with_coverage(call, report::impact_json(impact)), false);
}

template <auto Document>
std::string get_from_writes(const Call& call) {
  const RelationName& name = node_named(call.compiled(), call.parameter("table")).name;
  return call.from_lake([&](lake::Lake* lake) {
    return Document(name, lake != nullptr ? lake::read_writes(*lake, name) : std::vector<lake::WriteRecord>());
  });
}

std::string get_partitions(const Call& call) {
  const project::Node& node = node_named(call.compiled(), call.parameter("table"));
  if (!run::is_partitioned(node)) throw Refusal(Status::NotFound, node.name.str() + " is not partitioned");
  return call.from_lake([&](lake::Lake* lake) {
    return partitions_json(call.compiled(), node, lake, lake != nullptr ? lake::read_state(*lake) : lake::LakeState());
  });
}

std::string get_status(const Call& call) {
  const project::Node& node = node_named(call.compiled(), call.parameter("table"));
  const run::Request request{.selectors = {{"+" + node.name.str()}}};
  const run::Plan plan = run::plan_project(*call.compiled().project, request, Cancellation::current());
  return report::to_text(report::plan_json(plan, false), false);
}

std::string get_runs(const Call& call) {
  const bool of_one = call.request.query.contains("table");
  const project::Node* node = of_one ? &node_named(call.compiled(), call.parameter("table")) : nullptr;
  return call.from_lake([&](lake::Lake* lake) {
    const auto only = node != nullptr ? std::optional(node->name) : std::nullopt;
    const auto depth = only ? Outcomes::Depth::Recent : Outcomes::Depth::Latest;
    const Outcomes outcomes = lake != nullptr ? Outcomes(*lake, lake::read_state(*lake), depth, only) : Outcomes();
    return only ? outcomes.of(*only) : outcomes.latest();
  });
}

std::string get_preview(const Call& call) {
  const RelationName& name = node_named(call.compiled(), call.parameter("table")).name;
  const auto snapshot = parse_integer(call.parameter("snapshot"));
  if (!snapshot) throw Refusal(Status::BadRequest, "`snapshot` must be a whole number");
  std::optional<Preview> preview;
  call.services.lake.read(call.state.compiled, [&](lake::Lake* lake) {
    if (lake != nullptr) preview.emplace(*lake, name, *snapshot);
    return Json();
  });
  if (!preview) throw Refusal(Status::NotFound, "nothing has been built in this lake yet");
  return report::to_text(preview->read(), false);
}

std::string post_draft(const Call& call) {
  nlohmann::json body = call.body();
  const std::string sql = text_of(body["sql"], "`sql`");
  const project::Node& node = node_named(call.compiled(), text_of(body["model"], "`model`"));
  if (!std::holds_alternative<project::SqlModel>(node.body)) {
    throw Refusal(Status::NotFound, node.name.str() + " is not a SQL model");
  }
  if (sql.find('\0') != std::string::npos) throw Refusal(Status::BadRequest, "`sql` holds a NUL character");
  if (call.state.failure) throw Refusal(Status::Unprocessable, *call.state.failure);
  try {
    return call.services.drafts.check(call.state.revision, node.name.str(), sql);
  } catch (const Failure& failure) {
    throw_if_interrupted();
    throw Refusal(Status::Unprocessable, failure.diagnostic);
  }
}

struct Route {
  std::string_view method;
  std::string_view path;
  std::string (*answer)(const Call&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/api/revision", get_revision},
    {"GET", "/api/project", get_project},
    {"POST", "/api/relations", post_relations},
    {"GET", "/api/check", get_check},
    {"GET", "/api/lineage", get_lineage},
    {"GET", "/api/trace", get_trace},
    {"GET", "/api/impact", get_impact},
    {"GET", "/api/schema", get_from_writes<report::schema_json>},
    {"GET", "/api/snapshots", get_from_writes<report::snapshots_json>},
    {"GET", "/api/partitions", get_partitions},
    {"GET", "/api/status", get_status},
    {"GET", "/api/runs", get_runs},
    {"GET", "/api/preview", get_preview},
    {"POST", "/api/draft", post_draft},
    {"GET", "/api/openapi.json", [](const Call& /*call*/) { return std::string(openapi_document()); }},
});

}  // namespace

std::string answer(Services& services, const Request& request) {
  const auto* route = std::ranges::find(kRoutes, request.path, &Route::path);
  if (route == kRoutes.end()) throw Refusal(Status::NotFound, "there is no such route", "see /api/openapi.json");
  if (route->method != request.method) {
    throw Refusal(Status::WrongMethod, fmt::format("{} takes {}", route->path, route->method));
  }
  return route->answer({services, request, services.project.current()});
}

}  // namespace hw::serve
