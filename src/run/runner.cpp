#include "run/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/interrupt.hpp"
#include "run/courier.hpp"
#include "run/data_tests.hpp"
#include "run/schedule.hpp"
#include "run/scoreboard.hpp"
#include "run/window_plan.hpp"

namespace hw::run {
namespace {

namespace strategy = project::strategy;

const Code kUnknownShape{"HW0422", "a model's columns are still unknown",
                         "A model downstream of a PIVOT with no IN list, or of a source with undeclared columns, is "
                         "checked once that input is built. The input must be selected, or have been built before."};

const Code kNotCommitted{"HW0423", "a commit failed",
                         "The lake refused the commit, most often for a full disk or a lost connection. None of the "
                         "tables in it changed, and the next run builds them."};

/// Each commit that holds DDL makes DuckLake reload its catalog, so few commits are much faster than many.
constexpr double kGroupSeconds = 10;
constexpr std::size_t kFirstBatchOfWindows = 8;
constexpr std::size_t kBatchGrowth = 16;

/// The one writer. Steps share a transaction until it is about ten seconds old. DuckLake has no savepoints, so when a
/// step fails, the transaction is rolled back and the group's good steps are done again and committed at once.
class Runner {
 public:
  Runner(Context& context, lake::Lake& lake, analysis::AnalysisOptions options, const std::vector<UnitTest>& unit_tests,
         const Observer& observer)
      : context_(context),
        lake_(lake),
        analysis_options_(std::move(options)),
        unit_tests_(unit_tests),
        observer_([this, observer](const Event& event) {
          const std::scoped_lock lock(observer_mutex_);
          observer(event);
        }),
        schedule_(*context.analysis),
        board_(context, observer_),
        writer_(context, lake),
        unit_runner_(context.project),
        jobs_(context, lake, observer_),
        courier_(context, lake, jobs_,
                 [this](NodeId id, const auto& delivery, const auto& result) { on_delivery(id, delivery, result); }) {}

  RunReport run() {
    observer_(event::RunStarted{board_.report()});
    try {
      work();
      run_late_tests();
      if (!is_abandoned()) commit();
      while (jobs_.pool().is_busy()) wait_for_job();
      if (!is_abandoned()) commit();
    } catch (const Failure&) {
      finish(interrupted() ? "the run was interrupted" : "the run stopped");
      throw;
    }
    return finish(context_.options.atomic ? "the run is atomic, and another node failed" : "the run stopped");
  }

 private:
  struct Pending {
    Step step;
    StepResult result;
  };

  [[nodiscard]] bool is_abandoned() const {
    return has_stopped_ || (context_.options.atomic && !is_published_ && board_.has_failure());
  }

  RunReport finish(const std::string& reason) {
    context_.journal.rollback();
    board_.abandon(reason);
    RunReport report = board_.report();
    observer_(event::RunFinished{report});
    return report;
  }

  void work() {
    while (!is_abandoned()) {
      throw_if_interrupted();
      if (jobs_.pool().is_busy() && jobs_.pool().complete_one(0)) continue;
      if (const auto id = schedule_.take()) {
        start(*id);
      } else if (extracting_ > 0) {
        wait_for_job();
      } else {
        return;
      }
    }
  }

  void wait_for_job() {
    jobs_.pool().complete_one(0.1);
    throw_if_interrupted();
    commit_if_due();
  }

  // ---- Deciding what a node needs

  void start(NodeId id) {
    if (const auto by = board_.blocker(id)) {
      board_.block(id, *by);
      return close(id);
    }
    if (!context_.options.selected[id]) {
      follow_view(context_, id);
      return schedule_.finish(id);
    }
    ++reached_;
    board_[id].status = Status::Skipped;
    if (context_.options.deliver_only[id]) return keep(id);
    try {
      if (!is_checked(id) || !passes_unit_tests(id)) return close(id);
      decide(id);
    } catch (const Failure& failure) {
      if (interrupted() || has_stopped_) throw;
      board_.fail(id, {to_diagnostic(failure, context_.node(id).span)});
      recover();
      close(id);
    }
  }

  /// Finishes the checks that had to wait for data.
  bool is_checked(NodeId id) {
    if (context_.analysed(id).depends_on_data) {
      analysis_options_.discovered[id] = writer_.discover_columns(id);
      analysis_options_.lake = &context_.journal.state();
      analysis_options_.previous = context_.analysis.get();
      analysis_options_.trust_previous = true;
      context_.analysis =
          std::make_shared<const analysis::Analysis>(analysis::analyse(context_.project, analysis_options_));
    }
    const analysis::NodeAnalysis& analysed = context_.analysed(id);
    if (analysed.has_errors) {
      board_.fail(id, analysed.diagnostics);
    } else if (!analysed.binding) {
      board_.fail(
          id, {error(kUnknownShape, fmt::format("the columns of {} are unknown", context_.node(id).name.str()),
                     context_.node(id).span,
                     fmt::format("build its inputs too, as in `headwater run +{}`", context_.node(id).name.str()))});
    }
    return board_[id].status != Status::Failed;
  }

  bool passes_unit_tests(NodeId id) {
    for (const auto& test : unit_tests_) {
      if (test.model != id) continue;
      const std::string key = test_key(context_.node(id), test.name);
      const bool is_known = !context_.options.force && context_.journal.has_passed(key, test.fingerprint.hex());
      const auto problem = is_known ? std::nullopt : unit_runner_.run(test);
      board_[id].tests.push_back({test.name, problem ? "failed" : "passed", problem ? 1 : 0});
      if (problem) board_.fail(id, {*problem});
      if (!problem && !is_known)
        notes_.emplace_back([this, key, &test] { context_.journal.add_passed_test(key, test.fingerprint.hex()); });
    }
    return board_[id].status != Status::Failed;
  }

  void decide(NodeId id) {
    const project::Node& node = context_.node(id);
    // Its own connection, because a source that fails must not abort the writer's transaction.
    std::optional<duck::Connection> own;
    Step step{.node = id,
              .loaded = peek_version(context_, id,
                                     node.kind() == "source" ? own.emplace(lake_.connect()) : lake_.connection())};
    const Assessment assessment = assess(context_, id, step.loaded);
    board_[id].reasons = assessment.reasons;
    if (context_.strategy_as<strategy::Windowed>(id) != nullptr) {
      WindowPlan plan = plan_windows(context_, id, assessment, lake_.connection());
      step.windows = std::move(plan.windows);
      board_[id].reasons = std::move(plan.reasons);
    }
    if (board_[id].reasons.empty()) return keep(id);

    observer_(event::NodeStarted{node.name, reached_});
    board_[id].status = Status::Built;
    const bool is_empty_table = step.windows.empty() && context_.strategy_as<strategy::Windowed>(id) != nullptr;
    if (needs_job(node) && !is_empty_table) return extract(std::move(step));
    const bool stands_alone = context_.strategy_as<strategy::Manual>(id) != nullptr;
    if (stands_alone) commit();
    step.windows.empty() ? static_cast<void>(apply(step)) : apply_in_batches(step);
    close(id);
    stands_alone ? commit() : commit_if_due();
  }

  /// The table is up to date. Its tests or its sinks may not be.
  void keep(NodeId id) {
    board_[id].status = Status::Skipped;
    board_[id].reasons.clear();
    follow_view(context_, id);
    if (writer_.has_tests_to_run(id) || courier_.is_behind(id)) apply({.node = id, .writes = false});
    close(id);
    commit_if_due();
  }

  /// Runs the node's job, once for each of the step's windows if it is a model.
  void extract(Step step) {
    const NodeId id = step.node;
    const auto& inputs = context_.analysed(id).inputs;
    if (std::ranges::any_of(inputs,
                            [&](NodeId input) { return context_.journal.is_pending(context_.node(input).name); }))
      commit();
    Step rest = step;
    const std::size_t taken =
        context_.node(id).kind() == "source" ? step.windows.size() : std::min<std::size_t>(step.windows.size(), 1);
    step.windows.resize(taken);
    rest.windows.erase(rest.windows.begin(), rest.windows.begin() + static_cast<std::ptrdiff_t>(taken));
    ++extracting_;
    jobs_.extract(id, taken == 1 ? std::optional(step.windows[0].window) : std::nullopt,
                  [this, step, rest](const auto& result) mutable {
                    --extracting_;
                    throw_if_interrupted();
                    if (is_abandoned()) return;
                    board_[step.node].seconds += result.seconds;
                    if (const auto* problem = std::get_if<Diagnostic>(&result.outcome)) {
                      fail(step, {.diagnostics = {*problem}});
                    } else {
                      step.extracted = std::get<0>(result.outcome);
                      if (!step.extracted->rows && rest.windows.empty()) return keep(step.node);
                      if (step.extracted->version) step.loaded = step.extracted->version;
                      if (step.extracted->rows) apply(step);
                    }
                    if (!rest.windows.empty() && !is_abandoned()) return extract(rest);
                    close(step.node);
                    commit_if_due();
                  });
  }

  // ---- Writing

  /// Batches grow until one takes about half a group. One that fails is halved, down to the window that is at fault.
  /// Windows that replace a whole table go in together, so that the table is its old or its new self.
  void apply_in_batches(const Step& whole) {
    const NodeId id = whole.node;
    if (context_.options.atomic || (context_.continued(id) == nullptr && context_.readable(id) != nullptr)) {
      apply(whole);
      return;
    }
    std::deque<lake::NamedWindow> left(whole.windows.begin(), whole.windows.end());
    for (std::size_t size = kFirstBatchOfWindows; !left.empty() && !is_abandoned();) {
      Step step = whole;
      step.windows.assign(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(std::min(size, left.size())));
      const Stopwatch clock;
      const bool succeeded = apply(step, step.windows.size() > 1);
      if (!succeeded && step.windows.size() > 1) {
        size = step.windows.size() / 2;
        continue;
      }
      left.erase(left.begin(), left.begin() + std::ssize(step.windows));
      const auto affordable =
          static_cast<std::size_t>(static_cast<double>(size) * kGroupSeconds / 2 / std::max(clock.seconds(), 1e-3));
      const bool has_failed = board_[id].status == Status::Failed || !succeeded;
      size = succeeded ? std::clamp<std::size_t>(affordable, 1, size * (has_failed ? 2 : kBatchGrowth)) : 1;
      commit_if_due();
    }
  }

  /// False where it failed. A failure that is `tentative` is not held against the node.
  bool apply(const Step& step, bool tentative = false) {
    if (const auto by = board_.blocker(step.node)) {
      board_.block(step.node, *by);
      return false;
    }
    if (pending_.empty()) group_age_ = {};
    StepResult result = writer_.apply(step);
    if (!has_errors(result.diagnostics)) {
      pending_.push_back({step, std::move(result)});
      return true;
    }
    if (!tentative) fail(step, std::move(result));
    recover();
    return false;
  }

  void fail(const Step& step, StepResult result) {
    const bool is_one_window = step.windows.size() == 1;
    for (auto& diagnostic : result.diagnostics) {
      if (is_one_window)
        diagnostic.message = fmt::format("in window {}: {}", step.windows[0].label, diagnostic.message);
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
  }

  void recover() {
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

  /// The index of a step that fails this time, as one with a volatile function can.
  std::optional<std::size_t> replay(const std::vector<Pending>& steps) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i].step;
      if (const auto by = board_.blocker(step.node)) {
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

  /// The writer has no more steps for the node.
  void close(NodeId id) {
    schedule_.finish(id);
    if (!context_.options.selected[id]) return;
    closed_.push_back(id);
    const Status status = board_[id].status;
    if (status != Status::Built && status != Status::Failed) return;
    notes_.emplace_back([this, id] { note_result(id); });
  }

  void note_result(NodeId id) {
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

  // ---- Committing

  void commit_if_due() {
    if ((!pending_.empty() || courier_.has_receipts()) && group_age_.seconds() >= kGroupSeconds) commit();
  }

  void commit() {
    if ((context_.options.atomic && holding_back_) || has_stopped_) return;
    std::vector<RelationName> tables;
    for (const auto& pending : pending_) {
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
      return give_up(error(kNotCommitted, fmt::format("the commit failed: {}", failure.what()), {},
                           "nothing in it was kept; run again once the cause is gone"));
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
    if (snapshot) courier_.refresh();
    for (const NodeId id : closed) settle(id);
    if (snapshot) observer_(event::Committed{*snapshot, tables, [this] { return board_.report(); }});
  }

  void give_up(const Diagnostic& problem) {
    context_.journal.rollback();
    has_stopped_ = true;
    // With only receipts or results to commit, no node is at fault, and the command itself fails.
    if (pending_.empty()) throw Failure(problem);
    board_.fail(pending_.front().step.node, {problem});
    pending_.clear();
  }

  /// The node's writes are committed. Once its sinks and late tests are done too, it is finished.
  void settle(NodeId id) {
    NodeResult& result = board_[id];
    const project::Node& node = context_.node(id);
    if (result.status == Status::Skipped) {
      const lake::StoredTable* stored = context_.readable(id);
      if (stored != nullptr && stored->last) result.snapshot = stored->last->snapshot;
    }
    if (result.is_written && !context_.project.settings.target.sinks) {
      for (const auto& sink : node.sinks) result.sinks.push_back({sink.connection, sink.entity, "withheld"});
    }
    if (result.status != Status::Blocked) courier_.release(id);
    announce_if_done(id);
  }

  void announce_if_done(NodeId id) {
    const auto is_late = [&](const analysis::Test& test) { return !test.gates && test.node == id; };
    if (courier_.is_sending(id) || (holding_back_ && std::ranges::any_of(context_.analysis->tests, is_late))) return;
    board_.announce(id);
  }

  void on_delivery(NodeId id, const lake::Delivery& delivery, const JobResult<std::int64_t>& outcome) {
    throw_if_interrupted();
    const auto* problem = std::get_if<Diagnostic>(&outcome.outcome);
    NodeResult& result = board_[id];
    result.seconds += outcome.seconds;
    result.sinks.push_back({delivery.connection, delivery.entity, problem != nullptr ? "failed" : "delivered",
                            problem != nullptr ? 0 : std::get<std::int64_t>(outcome.outcome)});
    if (problem != nullptr) {
      Diagnostic explained = *problem;
      explained.notes.emplace_back("the table is committed, and the delivery is still owed: the next run sends it");
      board_.fail_afterwards(id, {explained});
    } else {
      observer_(event::Delivered{result.name, result.sinks.back(), delivery.key});
    }
    announce_if_done(id);
  }

  /// The tests that read a descendant of their own model.
  void run_late_tests() {
    const auto analysis = context_.analysis;
    std::vector<NodeId> tested;
    for (const auto& test : analysis->tests) {
      const auto is_selected = [&](NodeId id) { return context_.options.selected[id]; };
      if (test.gates || !is_selected(test.node) || is_abandoned()) continue;
      commit();
      tested.push_back(test.node);
      if (std::ranges::any_of(test.reads, [&](NodeId id) {
            return is_selected(id) && (board_[id].status == Status::Blocked || board_.blocker(id));
          }))
        continue;
      StepResult result;
      try {
        writer_.test(test, result);
      } catch (const Failure& failure) {
        throw_if_interrupted();
        result.diagnostics.push_back(failure.diagnostic);
      }
      board_.add({test.node}, result);
      if (has_errors(result.diagnostics)) board_.fail_afterwards(test.node, result.diagnostics);
    }
    holding_back_ = false;
    for (const NodeId id : tested) {
      if (!context_.options.atomic) announce_if_done(id);
    }
  }

  Context& context_;
  lake::Lake& lake_;
  analysis::AnalysisOptions analysis_options_;
  const std::vector<UnitTest>& unit_tests_;
  std::mutex observer_mutex_;
  Observer observer_;
  Schedule schedule_;
  Scoreboard board_;
  NodeWriter writer_;
  UnitTestRunner unit_runner_;

  std::vector<Pending> pending_;
  std::vector<NodeId> closed_;  ///< since the last commit
  /// Bookkeeping that outlasts a rollback, and is added just before the commit.
  std::vector<std::function<void()>> notes_;
  Stopwatch group_age_;
  std::size_t reached_ = 0;
  int extracting_ = 0;
  bool holding_back_ = true;  ///< until the late tests have run
  bool is_published_ = false;
  bool has_stopped_ = false;

  Jobs jobs_;
  Courier courier_;
};

}  // namespace

RunReport build(Context& context, lake::Lake& lake, const analysis::AnalysisOptions& options,
                const std::vector<UnitTest>& unit_tests, const Observer& observer) {
  return Runner(context, lake, options, unit_tests, observer).run();
}

}  // namespace hw::run
