#include "run/execute/scoreboard.hpp"

#include <algorithm>

namespace hw::run {
namespace {

/// A backfill can fail in every window for one reason.
constexpr std::size_t kMostDiagnostics = 10;

}  // namespace

Scoreboard::Scoreboard(const Context& context, const Observer& observer)
    : context_(context),
      observer_(observer),
      stopped_by_(context.project.nodes.size()),
      announced_(stopped_by_.size()) {
  for (const auto& node : context.project.nodes) results_.push_back({node.name});
}

std::optional<NodeId> Scoreboard::blocker(NodeId id) const {
  for (const NodeId input : context_.analysed(id).inputs) {
    if (stopped_by_[input] && !context_.is_deferred(input)) return stopped_by_[input];
  }
  return std::nullopt;
}

void Scoreboard::fail_afterwards(NodeId id, const Diagnostics& diagnostics) {
  NodeResult& result = results_[id];
  if (result.status != Status::Failed || result.diagnostics.size() < kMostDiagnostics)
    append(result.diagnostics, diagnostics);
  result.status = Status::Failed;
  has_failure_ = true;
}

void Scoreboard::fail(NodeId id, const Diagnostics& diagnostics) {
  fail_afterwards(id, diagnostics);
  results_[id].is_written = false;
  stopped_by_[id] = id;
}

void Scoreboard::block(NodeId id, NodeId by) {
  stopped_by_[id] = by;
  results_[id].status = Status::Blocked;
  results_[id].is_written = false;
  results_[id].reasons = {context_.node(by).name.str() + " failed"};
}

void Scoreboard::add(const Step& step, const StepResult& step_result) {
  NodeResult& result = results_[step.node];
  result.seconds += step_result.seconds;
  for (const auto& test : step_result.tests) {
    const auto earlier = std::ranges::find(result.tests, test.name, &lake::TestResult::name);
    if (earlier == result.tests.end()) {
      result.tests.push_back(test);
    } else if (earlier->status != "failed") {
      *earlier = test;
    }
  }
  if (has_errors(step_result.diagnostics)) return;
  if (step_result.maintenance) result.maintenance = step_result.maintenance;
  append(result.diagnostics, step_result.diagnostics);
  if (step_result.rows) result.rows = result.rows.value_or(0) + *step_result.rows;
  if (!step.windows.empty()) result.windows = result.windows.value_or(0) + std::ssize(step.windows);
}

void Scoreboard::announce(NodeId id) {
  if (announced_[id] || !context_.options.selected[id]) return;
  announced_[id] = true;
  sort_diagnostics(results_[id].diagnostics);
  observer_(event::NodeFinished{results_[id]});
}

void Scoreboard::abandon(const std::string& reason) {
  for (const NodeId id : context_.analysis->order) {
    NodeResult& result = results_[id];
    if (!announced_[id] && result.status != Status::Failed && !stopped_by_[id]) {
      result.status = Status::Blocked;
      result.reasons = {reason};
    }
    announce(id);
  }
}

RunReport Scoreboard::report() const {
  RunReport report{context_.journal.run_id(), context_.time, clock_.seconds(), {}, context_.checkpoint};
  for (NodeId id = 0; id < results_.size(); ++id) {
    if (!context_.options.selected[id]) continue;
    NodeResult& result = report.nodes.emplace_back(results_[id]);
    if (!announced_[id] && result.status != Status::Failed) result.status = Status::Blocked;
  }
  return report;
}

}  // namespace hw::run
