#include "report/run_json.hpp"

#include <cmath>

#include "base/overloaded.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"

namespace hw::report {
namespace {

namespace event = run::event;

double rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

Json sink_json(const run::SinkResult& sink) {
  return {{"connection", sink.connection}, {"entity", sink.entity}, {"status", sink.status}, {"rows", sink.rows}};
}

Json maintenance_json(const run::Maintenance& maintenance) {
  return {{"how", maintenance.how()}, {"reason", maintenance.explanation()}};
}

Json counts_json(const run::RunReport& report) {
  Json counts;
  for (const auto status : {run::Status::Built, run::Status::Skipped, run::Status::Failed, run::Status::Blocked}) {
    counts[std::string(to_string(status))] = report.count(status);
  }
  return counts;
}

Json names_json(const std::vector<RelationName>& names) {
  return array_of(names, [](const RelationName& name) { return name.str(); });
}

}  // namespace

Json node_result_json(const run::NodeResult& result) {
  const auto test_json = [](const lake::TestResult& test) {
    return Json{{"name", test.name}, {"status", test.status}, {"failures", test.failures}};
  };
  Json json{{"name", result.name.str()},
            {"status", to_string(result.status)},
            {"rows", or_null(result.rows)},
            {"snapshot", or_null(result.snapshot)},
            {"seconds", rounded(result.seconds)},
            {"tests", array_of(result.tests, test_json)},
            {"error", or_null(result.error())},
            {"reasons", result.reasons},
            {"written", result.is_written},
            {"windows", or_null(result.windows)},
            {"sinks", array_of(result.sinks, sink_json)},
            {"diagnostics", diagnostics_json(result.diagnostics)}};
  if (const auto& maintenance = result.maintenance) {
    json["maintenance"] = maintenance_json(*maintenance);
    json["maintenance"].update({{"rows_removed", maintenance->rows_removed}, {"rows_added", maintenance->rows_added}});
  }
  return json;
}

Json run_summary_json(const run::RunReport& report) {
  Json json = document();
  json["run_id"] = report.run_id;
  json["started_at"] = format_instant(report.started_at);
  json["seconds"] = rounded(report.seconds);
  json["counts"] = counts_json(report);
  return json;
}

Json run_json(const run::RunReport& report) {
  Json json = run_summary_json(report);
  json["nodes"] = array_of(report.nodes, node_result_json);
  return json;
}

Json event_json(const run::Event& event, const std::string& run_id) {
  Json json = document();
  const auto start = [&](const char* name, const RelationName* node = nullptr) {
    json["event"] = name;
    json["time"] = format_instant(now());
    json["run_id"] = run_id;
    if (node != nullptr) json["node"] = node->str();
  };
  std::visit(Overloaded{[&](const event::RunStarted& e) {
                          start("run_started");
                          json["nodes"] = e.report.nodes.size();
                        },
                        [&](const event::NodeStarted& e) { start("node_started", &e.name); },
                        [&](const event::NodeFinished& e) {
                          start("node_finished", &e.result.name);
                          json.update(node_result_json(e.result));
                        },
                        [&](const event::Committed& e) {
                          start("committed");
                          json.update({{"snapshot", e.snapshot}, {"tables", names_json(e.tables)}});
                        },
                        [&](const event::Retrying& e) {
                          start("retrying", &e.name);
                          json.update(
                              {{"attempt", e.attempt}, {"delay_seconds", e.delay_seconds}, {"error", e.cause.message}});
                        },
                        [&](const event::Delivered& e) {
                          start("delivered", &e.name);
                          json.update(sink_json(e.sink));
                          json["delivery_key"] = e.key;
                        },
                        [&](const event::Message& e) {
                          start("diagnostic");
                          json.update(diagnostic_json(e.diagnostic));
                        },
                        [&](const event::RunFinished& e) {
                          start("run_finished");
                          json.update({{"succeeded", e.report.succeeded()},
                                       {"seconds", rounded(e.report.seconds)},
                                       {"counts", counts_json(e.report)}});
                        }},
             event);
  return json;
}

Json slots_json(const std::vector<run::SlotState>& slots) {
  return array_of(slots, [](const run::SlotState& slot) {
    return Json{{"connection", slot.connection},
                {"slot", slot.name},
                {"state", slot.state},
                {"lag_bytes", or_null(slot.lag_bytes)},
                {"retained_bytes", or_null(slot.retained_bytes)},
                {"error", or_null(slot.error)}};
  });
}

Json plan_json(const run::Plan& plan, bool with_sql) {
  Json json = document();
  json["nodes"] = array_of(plan.nodes, [&](const run::PlannedNode& node) {
    Json entry{{"name", node.name.str()},
               {"stale", !node.reasons.empty() || !node.doubts.empty()},
               {"doubts", node.doubts},
               {"reasons", node.reasons},
               {"windows", node.windows},
               {"written_at", node.written_at ? Json(format_instant(*node.written_at)) : Json()},
               {"freshness", node.freshness ? Json(format_duration(*node.freshness)) : Json()},
               {"fresh_at", node.fresh_at ? Json(format_instant(*node.fresh_at)) : Json()},
               {"overdue", node.is_overdue}};
    if (node.maintenance) entry["maintenance"] = maintenance_json(*node.maintenance);
    if (with_sql) entry["sql"] = or_null(node.sql);
    return entry;
  });
  if (!plan.slots.empty()) json["slots"] = slots_json(plan.slots);
  json["orphans"] = names_json(plan.orphans);
  json["diagnostics"] = diagnostics_json(plan.warnings);
  return json;
}

}  // namespace hw::report
