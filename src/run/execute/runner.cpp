#include "run/execute/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "analysis/analyser.hpp"
#include "base/interrupt.hpp"
#include "base/shell.hpp"
#include "lake/upkeep/compaction.hpp"
#include "run/decide/decide.hpp"
#include "run/execute/log_groups.hpp"
#include "run/execute/schedule.hpp"
#include "run/execute/scoreboard.hpp"
#include "run/execute/side_by_side.hpp"
#include "run/follow/late_windows.hpp"
#include "run/front_end.hpp"
#include "run/sinks/courier.hpp"
#include "run/write/admission.hpp"
#include "run/write/data_tests.hpp"
#include "run/write/group_writer.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {
namespace {

const Code kUnknownShape{"HW0422", "a model's columns are still unknown",
                         "A model downstream of a PIVOT with no IN list, or of a source with undeclared columns, is "
                         "checked once that input is built. The input must be selected, or have been built before."};

constexpr std::size_t kFirstBatchOfWindows = 8;
constexpr std::size_t kBatchGrowth = 16;
/// Each batch may read all of its inputs, so more windows than this start as one batch where one pass gives them.
constexpr std::size_t kLongHistory = 500;

/// Takes each node in turn, decides what it needs, and hands that to a job or to the writer.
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
    const auto first_snapshot = context_.journal.state().snapshot;
    try {
      observer_(event::RunStarted{board_.report()});
      expire_old_rows(context_, lake_);
      run_opening_hooks(context_, lake_);
      work();
      run_late_tests();
      if (!group_.is_abandoned()) group_.commit();
      while (jobs_.pool().is_busy()) wait_for_job();
      if (!group_.is_abandoned()) group_.commit();
      if (!group_.is_abandoned()) {
        logs_.release();
        run_closing_hooks(context_, lake_, board_.report());
        const bool has_written = context_.journal.state().snapshot != first_snapshot;
        if (const auto problem = lake::tidy(lake_, context_.journal.run_id(), has_written))
          observer_(event::Message{*problem});
      }
    } catch (...) {
      finish(interrupted() ? "the run was interrupted" : "the run stopped", true);
      throw;
    }
    return finish(context_.options.atomic ? kAtomicFailure : "the run stopped", false);
  }

 private:
  RunReport finish(const std::string& reason, bool has_stopped) {
    context_.journal.rollback();
    board_.abandon(reason);
    RunReport report = board_.report();
    report.has_stopped = has_stopped;
    observer_(event::RunFinished{report});
    return report;
  }

  void work() {
    while (!group_.is_abandoned()) {
      throw_if_interrupted();
      if (jobs_.pool().is_busy() && jobs_.pool().complete_one(0)) continue;
      if (const auto id = side_by_side_.is_full() ? std::nullopt : schedule_.take()) {
        start(*id);
      } else if (extracting_ > 0 || side_by_side_.is_busy() || logs_.is_busy()) {
        wait_for_job();
      } else {
        return;
      }
    }
  }

  void wait_for_job() {
    jobs_.pool().complete_one(0.1);
    throw_if_interrupted();
    group_.commit_if_due();
  }

  void start(NodeId id) {
    if (logs_.takes(id)) return logs_.start(id, ++reached_);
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
      decide_and_build(id);
    } catch (const std::exception& failure) {
      if (interrupted() || group_.has_stopped()) throw;
      board_.fail(id, {to_diagnostic(failure, context_.node(id).span)});
      group_.recover();
      close(id);
    }
  }

  void analyse_again() {
    analysis_options_.lake = &context_.journal.state();
    analysis_options_.rows = &lake_.connection();
    context_.analysis =
        std::make_shared<const analysis::Analysis>(context_.analyser.resume(context_.project, analysis_options_));
    analysis_options_.reached.reset();
  }

  /// Finishes the checks that had to wait for data.
  bool is_checked(NodeId id) {
    if (context_.analysed(id).depends_on_data || context_.analysed(id).awaits_rows) {
      // The new analysis takes the lake as it is, so nothing in it may be rolled back and written again.
      group_.commit();
      if (const auto by = board_.blocker(id)) {
        board_.block(id, *by);
        return false;
      }
    }
    if (context_.analysed(id).awaits_rows) {
      writer_.check_inputs(id);
      analysis_options_.reached = id;
      analyse_again();
      for (const auto& one : context_.rendered(id).diagnostics) observer_(event::Message{one});
    }
    if (context_.analysed(id).depends_on_data) {
      analysis_options_.discovered[id] = writer_.discover_columns(id);
      analyse_again();
    }
    const analysis::NodeAnalysis& analysed = context_.analysed(id);
    if (analysed.has_errors) {
      board_.fail(id, analysed.diagnostics);
    } else if (!analysed.binding) {
      board_.fail(id, {error(kUnknownShape, fmt::format("the columns of {} are unknown", context_.node(id).name.str()),
                             context_.node(id).span,
                             fmt::format("build its inputs too, as in `headwater run +{}`",
                                         shell_word(context_.node(id).name.str())))});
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
        group_.note([this, key, &test] { context_.journal.add_passed_test(key, test.fingerprint.hex()); });
    }
    return board_[id].status != Status::Failed;
  }

  void decide_and_build(NodeId id) {
    const project::Node& node = context_.node(id);
    // Its own connection, because a source that fails must not abort the writer's transaction.
    std::optional<duck::Connection> own;
    const Facts facts =
        observe(context_, id, node.kind() == "source" ? own.emplace(lake_.connect_plain()) : lake_.plain_connection());
    Decision decision = decide(context_, id, facts);
    if (decision.checks_windows && !context_.options.atomic) {
      if (!commit_inputs_of(id)) return close(id);
      check_older_windows(id, decide(context_, id, facts));
      decision = decide(context_, id, facts);
    }
    if (context_.traits(id).has_windows) warn_of_windows_left(id, decision);
    if (!decision.builds()) return keep(id);

    observer_(event::NodeStarted{node.name, reached_});
    board_[id].status = Status::Built;
    board_[id].reasons = std::move(decision.reasons);
    Step step{.node = id, .windows = std::move(decision.windows), .source = facts.source};
    if (decision.maintenance && !decision.maintenance->why_in_full) return slice(std::move(step));
    if (decision.maintenance)
      step.sliced = std::make_shared<const Sliced>(lake::Untold{*decision.maintenance->why_in_full});
    const bool is_empty_table = step.windows.empty() && context_.traits(id).has_windows;
    if (node.engine) writer_.check_inputs(id);
    if (needs_job(node) && !is_empty_table) return extract(std::move(step));
    if (side_by_side_.takes(id)) return side_by_side_.build(step);
    const bool stands_alone = context_.traits(id).runs_statements;
    if (stands_alone) group_.commit();
    step.windows.empty() ? static_cast<void>(group_.apply(step)) : apply_in_batches(step);
    close(id);
    stands_alone ? group_.commit() : group_.commit_if_due();
  }

  /// Changes can be read only once they are committed. False where that blocks the node.
  bool commit_inputs_of(NodeId id) {
    if (context_.reads_uncommitted(id)) group_.commit();
    const auto by = board_.blocker(id);
    if (by) board_.block(id, *by);
    return !by && !group_.is_abandoned();
  }

  void check_older_windows(NodeId id, const Decision& decision) {
    writer_.check_inputs(id);
    const lake::WindowCheck check = check_windows(context_, id, decision, lake_);
    const std::string table_id = context_.continued(id)->last->table_id;
    context_.journal.learn(table_id, check);
    group_.note([this, table_id, check] { context_.journal.add(table_id, check); });
  }

  void warn_of_windows_left(NodeId id, const Decision& decision) {
    auto left = decision.window_states;
    std::erase_if(left, [&](const WindowState& state) {
      return std::ranges::binary_search(decision.windows, state.named.window, {}, &lake::NamedWindow::window);
    });
    const Assessment& assessment = *decision.assessment;
    for (const auto& one : window_warnings(context_, id, left, assessment.fingerprint.inputs,
                                           can_check_windows(context_, id, assessment))) {
      observer_(event::Message{one});
    }
  }

  /// Finds the rows of an incremental table that differ, beside the writer.
  void slice(Step step) {
    const NodeId id = step.node;
    if (!commit_inputs_of(id)) return close(id);
    writer_.check_inputs(id);
    const SliceTask task = plan_slice(context_, id, slices_, lake_.connection());
    ++extracting_;
    jobs_.slice(id, task, [this, step](const auto& result) mutable {
      if (!receive(step, result, step.sliced)) return;
      if (step.sliced && group_.apply(step)) slices_[step.node] = step.sliced;
      close(step.node);
      group_.commit_if_due();
    });
  }

  /// Puts what a job made in `made`, or else fails the step. False where the run has ended meanwhile.
  template <class Made>
  bool receive(const Step& step, const JobResult<Made>& result, Made& made) {
    --extracting_;
    throw_if_interrupted();
    if (group_.is_abandoned()) return false;
    board_[step.node].seconds += result.seconds;
    if (const auto* problem = std::get_if<Diagnostic>(&result.outcome)) {
      group_.fail(step, {.diagnostics = {*problem}});
    } else {
      made = std::get<Made>(result.outcome);
    }
    return true;
  }

  /// The table is up to date. Its tests or its sinks may not be.
  void keep(NodeId id) {
    board_[id].status = Status::Skipped;
    board_[id].reasons.clear();
    follow_view(context_, id);
    if (writer_.has_tests_to_run(id) || courier_.is_behind(id)) group_.apply({.node = id, .writes = false});
    close(id);
    group_.commit_if_due();
  }

  /// Runs the node's job, once for each of the step's windows if it is a model.
  void extract(Step step) {
    const NodeId id = step.node;
    if (!context_.analysed(id).inputs.empty()) group_.commit();
    Step rest = step;
    const std::size_t taken =
        context_.node(id).kind() == "source" ? step.windows.size() : std::min<std::size_t>(step.windows.size(), 1);
    step.windows.resize(taken);
    rest.windows.erase(rest.windows.begin(), rest.windows.begin() + static_cast<std::ptrdiff_t>(taken));
    ++extracting_;
    jobs_.extract(id, taken == 1 ? std::optional(step.windows[0].window) : std::nullopt,
                  [this, step, rest](const auto& result) mutable {
                    if (!receive(step, result, step.extracted)) return;
                    if (step.extracted) {
                      if (!step.extracted->rows && rest.windows.empty()) return keep(step.node);
                      if (step.extracted->version) step.source.loaded = step.extracted->version;
                      if (step.extracted->rows) group_.apply(step);
                    }
                    if (!rest.windows.empty() && !group_.is_abandoned()) return extract(rest);
                    close(step.node);
                    group_.commit_if_due();
                  });
  }

  /// Batches grow until one takes about half a group. One that fails is halved, down to the window that is at fault.
  /// Windows that replace a whole table go in together, so that the table is its old or its new self.
  void apply_in_batches(const Step& whole) {
    const NodeId id = whole.node;
    if (context_.options.atomic || (context_.continued(id) == nullptr && context_.readable(id) != nullptr)) {
      group_.apply(whole);
      return;
    }
    std::deque<lake::NamedWindow> left(whole.windows.begin(), whole.windows.end());
    bool tried_together = false;
    const bool is_one_pass = left.size() > kLongHistory &&
                             std::holds_alternative<project::SqlModel>(context_.node(id).body) &&
                             builds_windows_together(context_, id);
    for (std::size_t size = is_one_pass ? left.size() : kFirstBatchOfWindows;
         !left.empty() && !group_.is_abandoned();) {
      Step step = whole;
      step.windows.assign(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(std::min(size, left.size())));
      const Stopwatch clock;
      const bool succeeded = group_.apply(step, step.windows.size() > 1);
      if (!succeeded && step.windows.size() > 1) {
        // A test of completeness passes only once every window is there.
        const bool tries_all = !std::exchange(tried_together, true) && step.windows.size() < left.size();
        size = tries_all ? left.size() : step.windows.size() / 2;
        continue;
      }
      left.erase(left.begin(), left.begin() + std::ssize(step.windows));
      const auto affordable = static_cast<std::size_t>(static_cast<double>(size) * GroupWriter::kSeconds / 2 /
                                                       std::max(clock.seconds(), 1e-3));
      const bool has_failed = board_[id].status == Status::Failed || !succeeded;
      size = succeeded ? std::clamp<std::size_t>(affordable, 1, size * (has_failed ? 2 : kBatchGrowth)) : 1;
      group_.commit_if_due();
    }
  }

  /// The writer has no more steps for the node.
  void close(NodeId id) {
    schedule_.finish(id);
    if (context_.options.selected[id]) group_.close(id);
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
    if (courier_.is_sending(id) || (!late_tests_ran_ && std::ranges::any_of(context_.analysis->tests, is_late))) return;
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

  /// Renders the tests that waited for rows, and returns their nodes.
  std::vector<NodeId> render_open_tests() {
    std::set<NodeId> nodes;
    for (const auto& test : context_.analysis->tests) {
      if (test.is_open && !test.gates && context_.options.selected[test.node]) nodes.insert(test.node);
      if (test.is_open && !test.gates) awaited_tests_.insert(test.name);
    }
    if (nodes.empty() || group_.is_abandoned()) return {};
    group_.commit();
    analysis_options_.has_reached_tests = true;
    analyse_again();
    for (const NodeId id : nodes) {
      if (board_[id].is_written && context_.analysed(id).has_errors)
        board_.fail_afterwards(id, context_.analysed(id).diagnostics);
    }
    return {nodes.begin(), nodes.end()};
  }

  /// The tests that read a descendant of their own model.
  void run_late_tests() {
    std::vector<NodeId> tested = render_open_tests();
    const auto analysis = context_.analysis;
    bool has_committed = false;
    for (const auto& test : analysis->tests) {
      const auto is_selected = [&](NodeId id) { return context_.options.selected[id]; };
      if ((test.gates && !awaited_tests_.contains(test.name)) || !is_selected(test.node) || group_.is_abandoned())
        continue;
      // What passes is recorded by the commit that follows them all.
      if (!std::exchange(has_committed, true)) group_.commit();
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
    late_tests_ran_ = true;
    group_.allow_publishing();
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

  std::size_t reached_ = 0;
  int extracting_ = 0;
  bool late_tests_ran_ = false;
  std::set<std::string> awaited_tests_;

  WrittenSlices slices_;
  Jobs jobs_;
  Courier courier_;
  GroupWriter group_{context_, writer_, board_, courier_, observer_, [this](NodeId id) { settle(id); }};
  LogGroups logs_{context_, lake_, schedule_, group_, board_, jobs_, slices_, observer_};
  SideBySide side_by_side_{context_, lake_, schedule_, writer_, group_, board_, jobs_, [this](NodeId id) {
                             close(id);
                             group_.commit_if_due();
                           }};
};

}  // namespace

RunReport build(Context& context, lake::Lake& lake, const analysis::AnalysisOptions& options,
                const std::vector<UnitTest>& unit_tests, const Observer& observer) {
  return Runner(context, lake, options, unit_tests, observer).run();
}

}  // namespace hw::run
