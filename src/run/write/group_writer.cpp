#include "run/write/group_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.hpp"

namespace hw::run {
namespace {

const Code kNotCommitted{
    "HW0423", "a commit failed",
    "The lake refused the commit, most often for a full disk or a lost connection. None of the "
    "tables in it changed or, where only a server's reply was lost, all did. The next run builds those that have not."};

/// Reading a committed table makes DuckLake scan the statistics of every column in the lake, and reading one of the
/// open transaction does not. So a group of many small steps stays open for longer.
constexpr double kSecondsForEachStep = 0.03;
constexpr double kLongestSeconds = 30;

/// A view whose write was rolled back is not what its new version stands for.
void forget_view_version(Context& context, NodeId id) {
  if (context.view_versions.contains(id)) context.view_versions[id] = {random_id()};
}

}  // namespace

GroupWriter::GroupWriter(Context& context, NodeWriter& writer, Scoreboard& board, Courier& courier,
                         const Observer& observer, std::function<void(NodeId)> on_committed)
    : context_(context),
      writer_(writer),
      board_(board),
      courier_(courier),
      observer_(observer),
      on_committed_(std::move(on_committed)),
      holds_back_(context.options.atomic) {}

bool GroupWriter::is_abandoned() const {
  return has_stopped_ || (context_.options.atomic && !is_published_ && board_.has_failure());
}

void GroupWriter::close(NodeId id) {
  closed_.push_back(id);
  const Status status = board_[id].status;
  if (status == Status::Built || status == Status::Failed) note([this, id] { note_result(id); });
}

bool GroupWriter::apply(const Step& step, bool tentative) {
  if (const auto by = board_.blocker(step.node)) {
    board_.block(step.node, *by);
    return false;
  }
  if (pending_.empty()) group_age_ = {};
  return accept(step, writer_.apply(step), tentative);
}

bool GroupWriter::apply_together(const std::vector<Step>& steps) {
  commit();
  for (const Step& step : steps) {
    if (has_stopped_) return false;
    if (!step.writes && !writer_.has_tests_to_run(step.node) && context_.node(step.node).sinks.empty()) continue;
    StepResult result = writer_.apply(step);
    if (has_errors(result.diagnostics)) {
      fail(step, std::move(result));
      pending_.clear();
      context_.journal.rollback();
      return false;
    }
    pending_.push_back({step, std::move(result)});
  }
  return true;
}

bool GroupWriter::apply_unless_stopped(
    const Step& step, const std::function<std::optional<StepResult>(const std::function<StepResult()>&)>& supervise) {
  if (pending_.empty()) group_age_ = {};
  // The first statement after a commit reloads the catalog, which is no part of the step's own cost.
  context_.journal.need_schema(context_.node(step.node).name.schema);
  auto result = supervise([&] { return writer_.apply(step); });
  if (!result) {
    recover();
    return false;
  }
  accept(step, std::move(*result), false);
  return true;
}

double GroupWriter::pending_seconds() const {
  double seconds = 0;
  for (const auto& pending : pending_) seconds += pending.result.seconds;
  return seconds;
}

bool GroupWriter::accept(const Step& step, StepResult result, bool tentative) {
  if (!has_errors(result.diagnostics)) {
    pending_.push_back({step, std::move(result)});
    return true;
  }
  if (!tentative) fail(step, std::move(result));
  recover();
  return false;
}

void GroupWriter::fail(const Step& step, StepResult result) {
  const bool is_one_window = step.windows.size() == 1;
  for (auto& diagnostic : result.diagnostics) {
    if (is_one_window) diagnostic.message = fmt::format("in window {}: {}", step.windows[0].label, diagnostic.message);
  }
  if (!step.windows.empty() && (is_one_window || step.extracted)) {
    const std::string error = NodeResult{.diagnostics = result.diagnostics}.error().value_or("");
    notes_.emplace_back([this, error, id = step.node, windows = step.windows] {
      for (const auto& named : windows)
        context_.journal.add_failed_window(context_.node(id).name, named.window, context_.time, error);
    });
  }
  board_.add(step, result);
  board_.fail(step.node, result.diagnostics);
  forget_view_version(context_, step.node);
}

void GroupWriter::recover() {
  context_.journal.rollback();
  auto good = std::exchange(pending_, {});
  if (is_abandoned() || good.empty()) return;
  while (const auto failed = replay(good)) {
    context_.journal.rollback();
    pending_.clear();
    good.erase(good.begin() + static_cast<std::ptrdiff_t>(*failed));
  }
  commit();
}

std::optional<std::size_t> GroupWriter::replay(const std::vector<Pending>& steps) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i].step;
    if (const auto by = board_.blocker(step.node)) {
      forget_view_version(context_, step.node);
      board_.block(step.node, *by);
      continue;
    }
    if (!step.writes) follow_view(context_, step.node);
    StepResult result = writer_.apply(step);
    if (has_errors(result.diagnostics)) {
      fail(step, std::move(result));
      return i;
    }
    pending_.push_back({step, std::move(result)});
  }
  return std::nullopt;
}

void GroupWriter::note_result(NodeId id) {
  NodeResult result = board_[id];
  if (result.status == Status::Blocked) return;
  for (const auto& [step, step_result] : pending_) {
    if (step.node != id) continue;
    if (step_result.rows) result.rows = result.rows.value_or(0) + *step_result.rows;
    result.seconds += step_result.seconds;
    result.tests.insert(result.tests.end(), step_result.tests.begin(), step_result.tests.end());
  }
  context_.journal.add(lake::ResultRecord{result.name, context_.journal.run_id(), now(),
                                          std::string(to_string(result.status)), result.rows, result.seconds,
                                          result.tests, result.error()});
}

void GroupWriter::commit_if_due() {
  const double due = std::min(kSeconds + kSecondsForEachStep * static_cast<double>(pending_.size()), kLongestSeconds);
  if ((!pending_.empty() || courier_.has_receipts()) && group_age_.seconds() >= due) commit();
}

void GroupWriter::commit() {
  if (holds_back_ || has_stopped_) return;
  std::vector<RelationName> tables;
  bool may_owe = false;
  for (const auto& pending : pending_) {
    may_owe = may_owe || !context_.node(pending.step.node).sinks.empty();
    const RelationName& name = context_.node(pending.step.node).name;
    if (pending.step.writes && (tables.empty() || tables.back() != name)) tables.push_back(name);
  }
  std::optional<lake::SnapshotId> snapshot;
  try {
    for (const auto& note : notes_) note();
    if (courier_.has_receipts()) context_.journal.begin();
    courier_.write_receipts();
    snapshot = context_.journal.commit(tables.size() == 1 ? "Build " + tables[0].str()
                                                          : fmt::format("Build {} tables", tables.size()));
  } catch (const duck::QueryFailure& failure) {
    Diagnostic problem = error(kNotCommitted, fmt::format("the commit failed: {}", failure.what()), {},
                               "all or none of it was kept; run again once the cause is gone");
    problem.notes = failure.diagnostic.notes;
    return give_up(problem);
  } catch (const Failure& failure) {
    throw_if_interrupted();
    return give_up(failure.diagnostic);
  }
  is_published_ = true;
  notes_.clear();
  courier_.forget_receipts();
  group_age_ = {};
  for (const auto& [step, result] : std::exchange(pending_, {})) {
    board_.add(step, result);
    if (step.writes) board_[step.node].snapshot = snapshot;
  }
  const auto closed = std::exchange(closed_, {});
  for (const NodeId id : closed) {
    board_[id].is_written = board_[id].status == Status::Built || board_[id].status == Status::Skipped;
  }
  if (snapshot && may_owe) courier_.refresh();
  for (const NodeId id : closed) on_committed_(id);
  if (snapshot) observer_(event::Committed{*snapshot, tables, [this] { return board_.report(); }});
}

void GroupWriter::give_up(const Diagnostic& problem) {
  context_.journal.rollback();
  has_stopped_ = true;
  // With only receipts or results to commit, no node is at fault, and the command itself fails.
  if (pending_.empty()) throw Failure(problem);
  board_.fail(pending_.front().step.node, {problem});
  pending_.clear();
}

}  // namespace hw::run
