#pragma once

#include "report/output.hpp"
#include "run/decide/plan.hpp"
#include "run/events.hpp"

namespace hw::report {

Json node_result_json(const run::NodeResult& result);
Json run_json(const run::RunReport& report);
/// The same without its nodes.
Json run_summary_json(const run::RunReport& report);
/// One line of `--log-format json`.
Json event_json(const run::Event& event, const std::string& run_id);
Json plan_json(const run::Plan& plan, bool with_sql);
Json slots_json(const std::vector<run::SlotState>& slots);

}  // namespace hw::report
