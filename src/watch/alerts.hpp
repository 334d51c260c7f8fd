#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/interrupt.hpp"
#include "project/watching.hpp"

namespace hw::watch {

/// An alert with the environment filled in. It has a command or an origin.
struct Recipient {
  std::vector<std::string> command;
  std::string origin;
  std::string path;
  std::map<std::string, std::string> headers;
};

/// Registers what is secret in it. Throws a Failure for an unset variable or a malformed URL.
Recipient resolve_alert(const project::AlertSpec& alert);

/// Sends events from a thread of its own, so that a slow recipient delays no run. Each recipient gets its events in
/// order, and one that fails is tried again with back-off.
class Notifier {
 public:
  /// Commands start in `folder`. `on_problem` is called from that thread.
  Notifier(std::filesystem::path folder, std::function<void(const Diagnostic&)> on_problem);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  /// Gives what is still queued a few seconds.
  ~Notifier();

  void send(Recipient recipient, std::string event);

 private:
  struct Letter {
    Recipient recipient;
    std::string event;
    int attempts = 0;
    std::chrono::steady_clock::time_point due;
  };

  void work();
  std::list<Letter>::iterator next_due();

  std::filesystem::path folder_;
  std::function<void(const Diagnostic&)> on_problem_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Letter> queue_;
  bool is_closing_ = false;
  bool is_closed_ = false;
  Cancellation cancellation_;
  std::thread thread_;
};

}  // namespace hw::watch
