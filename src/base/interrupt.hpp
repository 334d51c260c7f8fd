#pragma once

#include <chrono>
#include <functional>
#include <list>

#include "base/diagnostic.hpp"

namespace hw {

/// Makes SIGINT and SIGTERM ask for an orderly stop. A second signal ends the process at once.
void handle_interrupts();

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
  std::list<std::function<void()>>::iterator entry_;
};

}  // namespace hw
