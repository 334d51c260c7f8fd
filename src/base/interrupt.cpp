#include "base/interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

namespace hw {

struct Cancellation::State {
  std::atomic<bool> is_requested = false;
  std::atomic<int> deferrals = 0;
  std::mutex mutex;
  std::list<std::function<void()>> listeners;

  [[nodiscard]] bool takes_effect() const { return is_requested && deferrals == 0; }
};

namespace {

const Code kInterrupted{"HW0902", "the command was interrupted",
                        "Ctrl-C or SIGTERM stopped the command. What was committed stays, the rest was rolled back, "
                        "and the next run finishes the job."};

constexpr std::chrono::milliseconds kPoll{20};

using State = Cancellation::State;

std::shared_ptr<State>& state_of_thread() {
  thread_local auto state = std::make_shared<State>();
  return state;
}

/// For the signal handler, which can take no argument.
State* signalled = nullptr;
sem_t wake_up;

void on_signal(int /*signal*/) {
  if (signalled->is_requested.exchange(true)) _exit(130);
  sem_post(&wake_up);
}

/// DuckDB clears its interrupt flag when a query starts, so one call could be lost. It ends with the cancellation.
void keep_cancelling(const std::weak_ptr<State>& cancelled) {
  for (; const auto state = cancelled.lock(); std::this_thread::sleep_for(kPoll)) {
    const std::scoped_lock lock(state->mutex);
    if (!state->takes_effect()) continue;
    for (const auto& listener : state->listeners) listener();
  }
}

}  // namespace

Cancellation::Cancellation() : state_(std::make_shared<State>()) {}

Cancellation Cancellation::on_signals() {
  Cancellation cancellation;
  signalled = cancellation.state_.get();
  sem_init(&wake_up, 0, 0);
  std::thread([state = cancellation.state_] {
    while (!state->is_requested) sem_wait(&wake_up);
    keep_cancelling(state);
  }).detach();
  static_cast<void>(std::signal(SIGINT, on_signal));
  static_cast<void>(std::signal(SIGTERM, on_signal));
  return cancellation;
}

Cancellation Cancellation::current() {
  Cancellation cancellation;
  cancellation.state_ = state_of_thread();
  return cancellation;
}

void Cancellation::cancel() const {
  if (!state_->is_requested.exchange(true)) std::thread(keep_cancelling, std::weak_ptr(state_)).detach();
}

CancellationScope::CancellationScope(const Cancellation& cancellation)
    : outer_(std::exchange(state_of_thread(), cancellation.state_)) {}

CancellationScope::~CancellationScope() { state_of_thread() = std::move(outer_); }

bool interrupted() { return state_of_thread()->takes_effect(); }

DeferInterrupt::DeferInterrupt() {
  const std::scoped_lock lock(state_of_thread()->mutex);
  ++state_of_thread()->deferrals;
}

DeferInterrupt::~DeferInterrupt() { --state_of_thread()->deferrals; }

Interrupted::Interrupted() : Failure(kInterrupted, "interrupted") {}

void throw_if_interrupted() {
  if (interrupted()) throw Interrupted();
}

void pause_for(std::chrono::milliseconds time) {
  for (; time.count() > 0; time -= kPoll) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::min(time, kPoll));
  }
}

OnInterrupt::OnInterrupt(std::function<void()> cancel) : state_(state_of_thread()) {
  const std::scoped_lock lock(state_->mutex);
  entry_ = state_->listeners.insert(state_->listeners.end(), std::move(cancel));
}

OnInterrupt::~OnInterrupt() {
  const std::scoped_lock lock(state_->mutex);
  state_->listeners.erase(entry_);
}

}  // namespace hw
