#include "base/interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

namespace hw {
namespace {

const Code kInterrupted{"HW0902", "the command was interrupted",
                        "Ctrl-C or SIGTERM stopped the command. What was committed stays, the rest was rolled back, "
                        "and the next run finishes the job."};

constexpr std::chrono::milliseconds kPoll{20};

std::atomic<bool> stop_requested = false;
std::atomic<int> deferrals = 0;
sem_t wake_up;

struct Listeners {
  std::mutex mutex;
  std::list<std::function<void()>> cancels;
};

/// Never destroyed, because the thread that calls them outlives main.
Listeners& listeners() {
  static auto* all = new Listeners;
  return *all;
}

void on_signal(int /*signal*/) {
  if (stop_requested.exchange(true)) _exit(130);
  sem_post(&wake_up);
}

/// DuckDB clears its interrupt flag when a query starts, so one call could be lost.
[[noreturn]] void cancel_until_exit() {
  while (!stop_requested) sem_wait(&wake_up);
  for (;; std::this_thread::sleep_for(kPoll)) {
    const std::scoped_lock lock(listeners().mutex);
    if (!interrupted()) continue;
    for (const auto& cancel : listeners().cancels) cancel();
  }
}

}  // namespace

void handle_interrupts() {
  sem_init(&wake_up, 0, 0);
  std::thread(cancel_until_exit).detach();
  static_cast<void>(std::signal(SIGINT, on_signal));
  static_cast<void>(std::signal(SIGTERM, on_signal));
}

bool interrupted() { return stop_requested && deferrals == 0; }

DeferInterrupt::DeferInterrupt() {
  const std::scoped_lock lock(listeners().mutex);
  ++deferrals;
}

DeferInterrupt::~DeferInterrupt() { --deferrals; }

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

OnInterrupt::OnInterrupt(std::function<void()> cancel) {
  const std::scoped_lock lock(listeners().mutex);
  entry_ = listeners().cancels.insert(listeners().cancels.end(), std::move(cancel));
}

OnInterrupt::~OnInterrupt() {
  const std::scoped_lock lock(listeners().mutex);
  listeners().cancels.erase(entry_);
}

}  // namespace hw
