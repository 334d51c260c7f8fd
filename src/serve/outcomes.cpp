#include "serve/outcomes.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/deliveries.hpp"
#include "lake/run_log.hpp"
#include "report/json_values.hpp"
#include "run/results.hpp"

namespace hw::serve {
namespace {

using report::Json;

constexpr std::size_t kRunsListed = 50;
constexpr std::int64_t kRunsRead = 200;

bool has_status(const Json& items, const char* status) {
  return std::ranges::any_of(items, [&](const Json& item) { return item.at("status") == status; });
}

std::string state_of(const Json& run) {
  if (run.at("status") == "blocked") {
    const auto is_undone = [](const Json& reason) { return reason == run::kAtomicFailure; };
    return std::ranges::any_of(run.at("reasons"), is_undone) ? "rolled_back" : "blocked";
  }
  if (has_status(run.at("tests"), "failed")) return "failed";
  if (run.at("status") == "failed")
    return run.value("written", false) && has_status(run.at("sinks"), "failed") ? "undelivered" : "failed";
  return has_status(run.at("tests"), "warned") ? "warned" : "built";
}

bool is_trouble(const Json& run) { return run.at("state") != "built" && run.at("state") != "warned"; }

Json outcome(const std::string& name, const std::string& run_id, const std::string& time, const std::string& status) {
  return {{"name", name},     {"run_id", run_id},         {"finished_at", time},    {"status", status},
          {"state", "built"}, {"rows", nullptr},          {"seconds", 0},           {"tests", Json::array()},
          {"error", nullptr}, {"reasons", Json::array()}, {"sinks", Json::array()}, {"diagnostics", Json::array()}};
}

/// It has said how every table of the project stands.
bool settles_all(const Json& summary) {
  const auto is_some = [](const Json& count) { return count != 0; };
  return summary.value("whole", false) && summary.at("status") != "running" &&
         std::ranges::any_of(summary.at("counts"), is_some);
}

Json runs_document(Json runs) {
  Json json = report::document();
  json["runs"] = std::move(runs);
  return json;
}

}  // namespace

Outcomes::Outcomes(lake::Lake& lake, const lake::LakeState& state, Depth depth,
                   const std::optional<RelationName>& only) {
  const auto committed =
      only ? lake::read_results(lake, *only, kRunsRead)
      : depth == Depth::Latest
          ? lake::read_latest_results(lake)
          : lake::select_results(
                lake, duck::sql("QUALIFY row_number() OVER (PARTITION BY lower(schema_name), lower(table_name) "
                                "ORDER BY base_snapshot DESC) <= {} ORDER BY base_snapshot DESC",
                                kRunsListed));
  for (const lake::ResultRecord& result : std::views::reverse(committed)) add_committed(result);
  std::optional<std::int64_t> since;
  for (const lake::RunEntry& entry : lake::read_runs(lake, kRunsRead)) {
    since = entry.order;
    if (depth == Depth::Latest && settles_all(Json::parse(entry.summary))) break;
  }
  const auto logged = since ? lake::read_runs_since(lake, *since) : std::vector<lake::RunEntry>();
  for (const lake::RunEntry& entry : std::views::reverse(logged)) {
    if (!entry.details.empty()) add_logged(Json::parse(entry.summary), Json::parse(entry.details), only);
  }
  // What a run that is still going on has committed is newer than all that is logged.
  const std::string running = logged.empty() || logged.front().has_ended ? "" : logged.front().run_id;
  for (auto& entry : runs_)
    std::ranges::stable_partition(entry.second, [&](const Json& run) { return run.at("run_id") != running; });
  add_present(lake, state);
}

/// A run may commit a table's windows several times, and each result counts those before it.
void Outcomes::add_committed(const lake::ResultRecord& result) {
  Json run = outcome(result.name.str(), result.run_id, format_instant(result.finished_at), result.status);
  run.update(
      {{"rows", report::or_null(result.rows)}, {"seconds", result.seconds}, {"error", report::or_null(result.error)}});
  std::map<std::string, lake::TestResult> tests;
  for (const lake::TestResult& test : result.tests) {
    if (tests[test.name].status != "failed") tests[test.name] = test;
  }
  for (const auto& [name, test] : tests)
    run["tests"].push_back({{"name", name}, {"status", test.status}, {"failures", test.failures}});
  run["state"] = state_of(run);
  std::vector<Json>& runs = runs_[result.name.key()];
  if (!runs.empty() && runs.back().at("run_id") == result.run_id) runs.pop_back();
  runs.push_back(std::move(run));
}

void Outcomes::add_logged(const Json& summary, const Json& details, const std::optional<RelationName>& only) {
  const auto run_id = summary.at("run_id").get<std::string>();
  const auto started = summary.at("started_at").get<std::string>();
  std::set<std::string> seen;
  for (const Json& node : details.at("nodes")) {
    const auto name = node.at("name").get<std::string>();
    if (only && only->key() != lower(name)) continue;
    std::vector<Json>& runs = runs_[lower(name)];
    const auto is_this = [&](const Json& run) { return run.at("run_id") == run_id; };
    const auto committed = std::ranges::find_if(runs, is_this);
    Json run = committed != runs.end() ? *committed : outcome(name, run_id, started, "");
    std::erase_if(runs, is_this);
    run.update(node);
    run["state"] = state_of(run);
    seen.insert(lower(name));
    const bool says_nothing =
        run["status"] == "skipped" && run["sinks"].empty() && !runs.empty() && !is_trouble(runs.back());
    if (!says_nothing) runs.push_back(std::move(run));
  }
  // The log leaves out a table that was up to date, but that too ends its trouble.
  std::set<std::string> skipped;
  for (const Json& name : details.value("skipped", Json::array())) skipped.insert(lower(name.get<std::string>()));
  const bool is_whole = settles_all(summary);
  for (auto& [key, runs] : runs_) {
    if (seen.contains(key) || (!is_whole && !skipped.contains(key)) || runs.empty() || !is_trouble(runs.back()))
      continue;
    runs.push_back(outcome(runs.back().at("name").get<std::string>(), run_id, started, "skipped"));
  }
}

/// What the lake says now goes before what a run said then.
void Outcomes::add_present(lake::Lake& lake, const lake::LakeState& state) {
  std::set<std::string> owing;
  for (const lake::Delivery& delivery : lake::read_deliveries(lake).owed) owing.insert(delivery.table.key());
  for (auto& [key, runs] : runs_) {
    const auto table = state.tables.find(key);
    if (table == state.tables.end() || runs.empty()) continue;
    const auto& last = table->second.last;
    const std::string name = table->second.name.str();
    const std::string time = runs.back().at("finished_at").get<std::string>();
    if (last && last->operation == "rollback" &&
        (!is_trouble(runs.back()) || time <= format_instant(last->written_at))) {
      runs.push_back(outcome(name, last->run_id, format_instant(last->written_at), "built"));
      runs.back().update(
          {{"state", "rolled_back"}, {"reasons", Json::array({"`headwater rollback` restored earlier rows"})}});
    } else if (owing.contains(key) && !is_trouble(runs.back())) {
      runs.back()["state"] = "undelivered";
    } else if (!owing.contains(key) && runs.back().at("state") == "undelivered") {
      runs.back()["state"] = "built";
    }
  }
}

Json Outcomes::of(const RelationName& table) const {
  const auto found = runs_.find(table.key());
  if (found == runs_.end()) return runs_document(Json::array());
  return runs_document(
      report::array_of(std::views::reverse(found->second) | std::views::take(kRunsListed), std::identity()));
}

Json Outcomes::latest() const {
  Json runs = Json::array();
  for (const auto& entry : runs_) {
    if (!entry.second.empty()) runs.push_back(entry.second.back());
  }
  return runs_document(std::move(runs));
}

void Outcomes::forget_data() {
  for (auto& entry : runs_) {
    for (Json& run : entry.second)
      run.update({{"error", nullptr}, {"diagnostics", Json::array()}, {"reasons", Json::array()}});
  }
}

}  // namespace hw::serve
