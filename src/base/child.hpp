#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/process.hpp"

namespace hw {

/// An open file descriptor, or none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor() { close(); }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;

  void close();
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

 private:
  int number_;
};

/// A running program, spoken to in lines, from one thread at a time.
///
/// It has a process group of its own, so Ctrl-C does not reach it: a wait throws Interrupted instead. The whole
/// group is killed when this object is destroyed, and when this process dies in any way.
class Child {
 public:
  using Timeout = std::optional<std::chrono::milliseconds>;  ///< nothing waits for ever

  struct Reading {
    enum class Kind {
      Line,      ///< `text` holds it, without its line break
      Closed,    ///< there will be no more output
      TimedOut,  ///< no line was completed in time
      TooLong,   ///< a line passed `kLongestLine`; `text` holds its start
    };
    Kind kind;
    std::string text;
  };

  static constexpr std::size_t kLongestLine = std::size_t{16} << 20U;
  static constexpr std::size_t kErrorsKept = std::size_t{1} << 20U;

  /// Throws a Failure if the program cannot be started.
  explicit Child(const ProcessSpec& spec);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// Never blocks: what the pipe does not take now is written during later waits. What the child no longer
  /// reads is dropped.
  void send(std::string_view bytes);
  void send_line(std::string_view line);
  /// The child sees the end of its input once it has read all that was sent.
  void close_input();

  Reading read_line(Timeout timeout = std::nullopt);

  /// Waits for the child to end by itself, and collects all its output. Nothing if the time ran out.
  std::optional<ProcessResult> wait(Timeout timeout = std::nullopt);

  /// Closes its input and sends SIGTERM, then kills it once `grace` has passed. Works after an interrupt too.
  /// Returns the status, as in ProcessResult.
  int stop(std::chrono::milliseconds grace);

  /// The last lines of its standard error so far, up to about `kErrorsKept` bytes. Not redacted.
  [[nodiscard]] const std::string& errors() const { return errors_; }

 private:
  /// Moves whatever is ready, waiting a moment at most. Returns whether anything moved.
  bool pump();
  bool write_input();
  void kill_group();

  Descriptor lifeline_;
  Descriptor in_;
  Descriptor out_;
  Descriptor err_;
  pid_t guard_ = -1;
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool closing_input_ = false;
  std::string unsent_;
  std::size_t sent_ = 0;
  std::string output_;
  std::string errors_;
};

/// "exited with status 3" or "was killed by signal 9 (Killed)", for a status as in ProcessResult.
std::string describe_status(int status);

}  // namespace hw
