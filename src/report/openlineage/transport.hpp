#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/diagnostic.hpp"

namespace hw::report::openlineage {

extern const Code kNotSent;

/// Whether OPENLINEAGE_URL is set, and OPENLINEAGE_DISABLED is not `true`.
bool has_server();

/// Posts events to the server that the environment names, in order, from a thread of its own.
class Transport {
 public:
  /// Throws a Failure where there is no such server, or its URL is malformed.
  Transport();
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport() { finish(); }

  void send(std::string event);
  /// Waits for what is queued, as long as the server keeps answering. Gives an error if any event did not arrive.
  std::optional<Diagnostic> finish();

 private:
  std::optional<std::string> next();
  void work();

  std::string origin_;
  std::string path_;
  std::string key_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> queue_;
  bool is_closed_ = false;

  /// The thread's own, until it ends.
  std::int64_t lost_ = 0;
  std::string first_fault_;
  std::thread thread_;
};

}  // namespace hw::report::openlineage
