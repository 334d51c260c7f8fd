#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>

#include "base/diagnostic.hpp"

namespace hw {

/// A request that some work stop. Copies share it, and any thread may make it.
class Cancellation {
 public:
  Cancellation();

  /// One that SIGINT and SIGTERM cancel. A second signal ends the process at once. Call it once.
  static Cancellation on_signals();
  /// That of the calling thread's innermost CancellationScope. Outside any, one that nobody else holds.
  static Cancellation current();

  void cancel() const;

  struct State;

 private:
  friend class CancellationScope;
  std::shared_ptr<State> state_;
};

/// While it lives, the calling thread works for `cancellation`, and all that follows in this file answers to that.
/// A thread that helps another opens a scope with the other's `Cancellation::current()`.
class CancellationScope {
 public:
  explicit CancellationScope(const Cancellation& cancellation);
  ~CancellationScope();
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

 private:
  std::shared_ptr<Cancellation::State> outer_;
};

bool interrupted();

/// The user asked to stop: exit status 130.
class Interrupted : public Failure {
 public:
  Interrupted();
};

void throw_if_interrupted();

/// Sleeps, but throws Interrupted as soon as the user asks to stop.
void pause_for(std::chrono::milliseconds time);

/// While it lives, a request to stop has no effect yet: for a step that must not be cut short.
class DeferInterrupt {
 public:
  DeferInterrupt();
  ~DeferInterrupt();
  DeferInterrupt(const DeferInterrupt&) = delete;
  DeferInterrupt& operator=(const DeferInterrupt&) = delete;
};

/// While it lives, `cancel` is called from another thread, repeatedly, once the user has asked to stop.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> cancel);
  ~OnInterrupt();
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;

 private:
  std::shared_ptr<Cancellation::State> state_;
  std::list<std::function<void()>>::iterator entry_;
};

}  // namespace hw
