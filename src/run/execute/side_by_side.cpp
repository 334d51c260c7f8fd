#include "run/execute/side_by_side.hpp"

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <thread>
#include <utility>

#include "base/interrupt.hpp"
#include "run/decide/decide.hpp"

namespace hw::run {
namespace {

/// Of processor time, so that a busy machine makes no model look slow.
constexpr double kSlowSeconds = 0.25;
constexpr double kBusyShareOfCores = 0.7;
/// Stopping a step rolls its group back, so the rest of the group must be quick to write again.
constexpr double kCheapReplaySeconds = 1;
constexpr int kPatience = 4;
constexpr std::size_t kNodesAhead = 16;

class Usage {
 public:
  [[nodiscard]] bool leaves_cores_idle(std::int64_t cores) const {
    const double used = static_cast<double>(std::clock() - start_) / CLOCKS_PER_SEC;
    return used >= kSlowSeconds && used < kBusyShareOfCores * static_cast<double>(cores) * clock_.seconds();
  }

 private:
  Stopwatch clock_;
  std::clock_t start_ = std::clock();
};

/// Nothing where `work` was stopped, because `is_over` became true early on.
std::optional<StepResult> run_until(const std::function<bool()>& is_over, const std::function<StepResult()>& work) {
  const Cancellation own;
  const OnInterrupt forward([&own] { own.cancel(); });
  const std::jthread watcher([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    for (const Stopwatch clock; !stop.stop_requested() && clock.seconds() < kCheapReplaySeconds;) {
      if (sleeper.wait_for(lock, stop, std::chrono::milliseconds(20), is_over)) return own.cancel();
    }
  });
  try {
    const CancellationScope scope(own);
    return work();
  } catch (const Interrupted&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

}  // namespace

SideBySide::SideBySide(const Context& context, lake::Lake& lake, const Schedule& schedule, NodeWriter& writer,
                       GroupWriter& group, Scoreboard& board, Jobs& jobs, std::function<void(NodeId)> done)
    : context_(context),
      schedule_(schedule),
      writer_(writer),
      group_(group),
      board_(board),
      jobs_(jobs),
      done_(std::move(done)),
      cores_(lake.plain_connection().integer(duck::sql("SELECT current_setting('threads')"))) {}

bool SideBySide::takes(NodeId id) const {
  const project::Node& node = context_.node(id);
  const project::strategy::Traits& traits = context_.traits(id);
  // A window, a cursor or a slice lets the writer compute only a part of the query.
  const bool needs_all_rows = traits.takes_rows() && !traits.has_windows &&
                              (traits.takes_files || project::keeps_rows(context_.strategy(id))) &&
                              !project::describe(context_.strategy(id)).cursor;
  return cores_ > 1 && !context_.options.atomic && std::holds_alternative<project::SqlModel>(node.body) &&
         !node.engine && needs_all_rows && !context_.analysed(id).depends_on_data && context_.analysed(id).binding &&
         !context_.rendered(id).statements.has_hooks();
}

bool SideBySide::has_company() const {
  return std::ranges::any_of(schedule_.ready(kNodesAhead), [&](NodeId id) {
    return context_.options.selected[id] && takes(id) && !board_.blocker(id) && decide(context_, id, {}).builds();
  });
}

void SideBySide::build(const Step& step) {
  const bool is_alone = !is_busy() && !has_company();
  if (is_alone) patience_ = 0;
  if (patience_ == kPatience || (patience_ > 0 && !context_.reads_uncommitted(step.node))) return start_job(step);
  if (is_alone || jobs_.pool().is_busy()) {
    group_.apply(step);
    return done_(step.node);
  }
  const bool may_stop = group_.pending_seconds() < kCheapReplaySeconds;
  const bool was_applied = group_.apply_unless_stopped(step, [&](const std::function<StepResult()>& write) {
    const Usage usage;
    const auto is_worth_jobs = [&] { return usage.leaves_cores_idle(cores_); };
    std::optional<StepResult> result = may_stop ? run_until(is_worth_jobs, write) : write();
    if (!result || is_worth_jobs()) patience_ = kPatience;
    return result;
  });
  was_applied ? done_(step.node) : start_job(step);
}

void SideBySide::start_job(const Step& step) {
  writer_.check_inputs(step.node);
  if (context_.reads_uncommitted(step.node)) group_.commit();
  jobs_.extract(step.node, std::nullopt, [this, step](const auto& result) { finish_job(step, result); });
  ++running_;
}

void SideBySide::finish_job(Step step, const JobResult<std::shared_ptr<const Extracted>>& result) {
  --running_;
  throw_if_interrupted();
  if (group_.is_abandoned()) return;
  if (const auto* extracted = std::get_if<0>(&result.outcome)) {
    patience_ = result.seconds >= kSlowSeconds && patience_ > 0 ? kPatience : std::max(patience_ - 1, 0);
    board_[step.node].seconds += result.seconds;
    step.extracted = *extracted;
    group_.apply(step);
    done_(step.node);
  } else {
    patience_ = 0;
    failed_.push_back(std::move(step));
  }
  for (; !is_busy() && !failed_.empty() && !group_.is_abandoned(); failed_.pop_front()) {
    group_.apply(failed_.front());
    done_(failed_.front().node);
  }
}

}  // namespace hw::run
