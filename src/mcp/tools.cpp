#include "mcp/tools.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "analysis/analyser.hpp"
#include "base/text.hpp"
#include "diff/baseline.hpp"
#include "lineage/search.hpp"
#include "report/diagnostics.hpp"
#include "report/diff.hpp"
#include "report/lineage_json.hpp"
#include "report/run_json.hpp"
#include "report/run_record.hpp"
#include "run/run.hpp"

namespace hw::mcp {
namespace {

struct Call {
  Services& services;
  const Json& arguments;
  Page page;
  live::WatchedProject::State state;

  [[nodiscard]] std::string text(const char* name) const { return arguments.value(name, ""); }
  /// Never one that the files have left behind.
  [[nodiscard]] const live::Compiled& compiled() const {
    if (state.failure) throw Failure(*state.failure);
    return *state.compiled;
  }
  [[nodiscard]] const project::Project& project() const {
    const auto& project = compiled().project;
    if (!project)
      throw UsageError("a dbt manifest has no lake, no drafts and no history", "start the server in a project");
    return *project;
  }
};

Json search_tables(const Call& call) {
  Json tables = Json::array();
  for (const auto& [relation, columns] : lineage::search(call.compiled().graph, call.text("query"))) {
    const std::string& description = relation->description;
    tables.push_back({{"name", relation->name},
                      {"kind", relation->kind},
                      {"description", description.substr(0, description.find('\n'))},
                      {"matching_columns", columns}});
  }
  return {{"tables", std::move(tables)}};
}

Json describe_table(const Call& call) {
  const std::string name = call.text("table");
  std::vector<std::string> names;
  for (const lineage::Relation& relation : call.compiled().graph.relations) {
    if (iequals(relation.name, name) || contains_name(relation.aliases, name)) return report::relation_json(relation);
    names.push_back(relation.name);
  }
  throw UsageError(fmt::format("the project has no `{}`", name),
                   did_you_mean(name, names, "`search_tables` finds one"));
}

Json trace_column(const Call& call) {
  const lineage::GraphIndex& index = call.compiled().index;
  return report::trace_json(lineage::trace(index, index.column_named(call.text("column"))));
}

Json impact_of_column(const Call& call) {
  const lineage::GraphIndex& index = call.compiled().index;
  return report::impact_json(lineage::impact(index, index.column_named(call.text("column"))));
}

Json check_files(const Call& call) {
  const auto& failure = call.state.failure;
  return {{"diagnostics", report::diagnostics_json(failure ? Diagnostics{*failure} : call.compiled().diagnostics)}};
}

Json check_draft(const Call& call) {
  const project::Project& project = call.project();
  const auto given = parse_relation_name(call.text("model"));
  if (!given) throw UsageError(fmt::format("`{}` is not a table's name", call.text("model")), "write SCHEMA.TABLE");
  const auto id = project.find(*given);
  const std::string name = (id ? project.nodes[*id].name : *given).str();
  if (id && !std::holds_alternative<project::SqlModel>(project.nodes[*id].body))
    throw UsageError(name + " is not a SQL model");
  Json draft = Json::parse(call.services.drafts.check(call.state.revision, name, call.text("sql")));
  draft["columns"] = Json::array();
  for (const Json& relation : draft["relations"]) {
    if (relation.at("name") == name) draft["columns"] = relation.at("columns");
  }
  draft.erase("relations");
  draft.erase("nodes");
  return draft;
}

Json diff_files(const Call& call) {
  const project::Project& project = call.project();
  const analysis::Analysis analysis =
      analysis::Analyser(call.compiled().analysis, analysis::Analyser::Mode::InMemory).analyse(project);
  const auto baseline = diff::load_baseline(project, analysis, project.options, call.text("git_ref"));
  return Json::parse(report::render_diff({baseline.commit.description, baseline.commit.id},
                                         diff::compare(baseline.version, diff::version_of(project, analysis)),
                                         report::DiffFormat::Json));
}

Json plan_run(const Call& call) {
  const run::Request request{
      .selectors = {call.arguments.value("select", std::vector<std::string>()), {}, call.project().options}};
  Json plan = report::plan_json(run::plan_project(call.project(), request, Cancellation::current()), false);
  auto& nodes = plan["nodes"].get_ref<Json::array_t&>();
  std::ranges::stable_partition(nodes, [](const Json& node) { return node.at("stale").get<bool>(); });
  return plan;
}

Json list_runs(const Call& call) {
  const project::Project& project = call.project();
  const auto lake = lake::Lake::open(project);
  const report::RunHistory history(project.root, project.options.target, &project, lake.get());
  if (!call.arguments.contains("run_id")) return {{"runs", history.list(std::numeric_limits<std::int32_t>::max())}};
  if (auto run = history.find(call.text("run_id"))) return std::move(*run);
  throw UsageError(fmt::format("there is no run `{}` on this target", call.text("run_id")),
                   "leave `run_id` out to list them");
}

Json query_lake(const Call& call) {
  static_cast<void>(call.project());
  return run_query(call.services, call.text("sql"), call.page);
}

}  // namespace

Json call_tool(Services& services, const std::string& name, const Json& arguments, const Page& page) {
  static const std::map<std::string, Json (*)(const Call&)> kTools = {{"search_tables", search_tables},
                                                                      {"describe_table", describe_table},
                                                                      {"trace", trace_column},
                                                                      {"impact", impact_of_column},
                                                                      {"check", check_files},
                                                                      {"check_draft", check_draft},
                                                                      {"diff", diff_files},
                                                                      {"plan", plan_run},
                                                                      {"list_runs", list_runs},
                                                                      {"query", query_lake}};
  return kTools.at(name)({services, arguments, page, services.project.current()});
}

}  // namespace hw::mcp
