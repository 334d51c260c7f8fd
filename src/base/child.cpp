#include "base/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/interrupt.hpp"

namespace hw {
namespace {

const Code kCannotStart{"HW0600", "a program could not be started",
                        "Headwater needed another program, such as Python, uv or git, and the system could not start "
                        "it. Check that it is installed and on PATH."};

constexpr int kPollMilliseconds = 20;
constexpr int kSignalled = 128;

[[noreturn]] void fail_to_start(std::string_view program, int cause) {
  throw Failure(kCannotStart, fmt::format("cannot start `{}`: {}", program, std::generic_category().message(cause)), {},
                cause == ENOENT ? "check that it is installed and on PATH" : "");
}

struct Pipe {
  Descriptor read;
  Descriptor write;
};

Pipe open_pipe(std::string_view program) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(program, errno);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor nonblocking(Descriptor descriptor) {
  fcntl(descriptor.number(), F_SETFL, O_NONBLOCK);
  return descriptor;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!added.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// A stream of -1 is /dev/null. A `group` of 0 starts a new one.
pid_t spawn(ProcessSpec spec, std::array<int, 3> streams, pid_t group) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; const int stream : streams) {
    if (stream < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, stream, target++);
    }
  }
  if (!spec.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, spec.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  auto environment = environment_with(spec.environment);
  pid_t pid = -1;
  const int cause = posix_spawnp(&pid, spec.arguments.front().c_str(), &actions, &attributes,
                                 pointers_to(spec.arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) fail_to_start(spec.arguments.front(), cause);
  return pid;
}

/// Leads the group, and kills it when the pipe closes, which the kernel does however we die. PR_SET_PDEATHSIG would
/// miss grandchildren, and would fire when the starting thread ends.
pid_t spawn_guard(const Descriptor& lifeline) {
  return spawn({.arguments = {"/bin/sh", "-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"}},
               {lifeline.number(), -1, -1}, 0);
}

std::optional<int> reap(pid_t pid, int options) {
  int raw = 0;
  pid_t result = waitpid(pid, &raw, options);
  while (result < 0 && errno == EINTR) result = waitpid(pid, &raw, options);
  if (result == 0) return std::nullopt;
  return WIFSIGNALED(raw) ? kSignalled + WTERMSIG(raw) : WEXITSTATUS(raw);
}

/// As write(2), but a closed pipe is only an error, and raises no SIGPIPE.
ssize_t write_quietly(int descriptor, std::string_view bytes) {
  sigset_t broken;
  sigset_t before;
  sigemptyset(&broken);
  sigaddset(&broken, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken, &before);
  const ssize_t written = write(descriptor, bytes.data(), bytes.size());
  const int cause = errno;
  const timespec at_once{};
  sigtimedwait(&broken, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  return written;
}

bool read_some(Descriptor& from, std::string& into) {
  if (!from.is_open()) return false;
  std::array<char, 65536> buffer{};
  const ssize_t count = read(from.number(), buffer.data(), buffer.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count <= 0) {
    from.close();
  } else {
    into.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return true;
}

/// Cuts at a line break, so that no secret is left in part, where redaction would miss it.
void keep_last_lines(std::string& text, std::size_t size) {
  if (text.size() <= 2 * size) return;
  const auto cut = text.find('\n', text.size() - size);
  text.erase(0, cut == std::string::npos ? cut : cut + 1);
}

class Deadline {
 public:
  explicit Deadline(Child::Timeout timeout) : timeout_(timeout) {}
  [[nodiscard]] bool passed() const { return timeout_ && std::chrono::steady_clock::now() - start_ >= *timeout_; }

 private:
  Child::Timeout timeout_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

void Descriptor::close() {
  if (is_open()) ::close(std::exchange(number_, -1));
}

Child::Child(const ProcessSpec& spec) {
  const std::string& program = spec.arguments.at(0);
  Pipe lifeline = open_pipe(program);
  Pipe in = open_pipe(program);
  Pipe out = open_pipe(program);
  Pipe err = open_pipe(program);
  guard_ = spawn_guard(lifeline.read);
  try {
    pid_ = spawn(spec, {in.read.number(), out.write.number(), err.write.number()}, guard_);
  } catch (...) {
    kill_group();
    throw;
  }
  lifeline_ = std::move(lifeline.write);
  in_ = nonblocking(std::move(in.write));
  out_ = nonblocking(std::move(out.read));
  err_ = nonblocking(std::move(err.read));
}

Child::~Child() { kill_group(); }

void Child::kill_group() {
  if (guard_ > 0) {
    kill(-guard_, SIGKILL);
    reap(std::exchange(guard_, -1), 0);
  }
  if (pid_ > 0 && !status_) {
    kill(pid_, SIGKILL);  // it may have left the group
    status_ = reap(pid_, 0);
  }
}

void Child::send(std::string_view bytes) {
  unsent_ += bytes;
  write_input();
}

void Child::send_line(std::string_view line) { send(std::string(line) + '\n'); }

void Child::close_input() {
  closing_input_ = true;
  write_input();
}

bool Child::write_input() {
  ssize_t written = 0;
  if (in_.is_open() && sent_ < unsent_.size()) {
    written = write_quietly(in_.number(), std::string_view(unsent_).substr(sent_));
    if (written > 0) sent_ += static_cast<std::size_t>(written);
    if (written < 0 && errno != EAGAIN && errno != EINTR) in_.close();
  }
  if (!in_.is_open() || sent_ == unsent_.size()) {
    unsent_.clear();
    sent_ = 0;
    if (closing_input_) in_.close();
  }
  return written > 0;
}

bool Child::pump() {
  if (!status_) status_ = reap(pid_, WNOHANG);
  std::array<pollfd, 3> watched{{{.fd = unsent_.empty() ? -1 : in_.number(), .events = POLLOUT, .revents = 0},
                                 {.fd = out_.number(), .events = POLLIN, .revents = 0},
                                 {.fd = err_.number(), .events = POLLIN, .revents = 0}}};
  // With both pipes closed it is about to exit, and nothing would wake us for that.
  const int patience = out_.is_open() || err_.is_open() ? kPollMilliseconds : 1;
  poll(watched.data(), watched.size(), status_ ? 0 : patience);

  const bool wrote = write_input();
  const bool got_output = read_some(out_, output_);
  const bool got_errors = read_some(err_, errors_);
  keep_last_lines(errors_, kErrorsKept);
  if (status_) {
    // What it started may still hold the pipes.
    kill_group();
    if (!got_output) out_.close();
    if (!got_errors) err_.close();
  }
  return wrote || got_output || got_errors;
}

Child::Reading Child::read_line(Timeout timeout) {
  const Deadline deadline(timeout);
  for (std::size_t searched = 0;;) {
    const auto end = output_.find('\n', searched);
    if (end != std::string::npos || (!out_.is_open() && !output_.empty())) {
      Reading line{Reading::Kind::Line, output_.substr(0, end)};
      output_.erase(0, line.text.size() + 1);
      return line;
    }
    searched = output_.size();
    if (!out_.is_open()) return {Reading::Kind::Closed, ""};
    if (searched > kLongestLine) return {Reading::Kind::TooLong, std::exchange(output_, "")};
    throw_if_interrupted();
    pump();
    if (deadline.passed() && output_.find('\n', searched) == std::string::npos) return {Reading::Kind::TimedOut, ""};
  }
}

std::optional<ProcessResult> Child::wait(Timeout timeout) {
  const Deadline deadline(timeout);
  while (!status_ || out_.is_open() || err_.is_open()) {
    throw_if_interrupted();
    if (deadline.passed()) return std::nullopt;
    pump();
  }
  return ProcessResult{.status = *status_, .out = std::exchange(output_, ""), .err = errors_};
}

int Child::stop(std::chrono::milliseconds grace) {
  in_.close();
  unsent_.clear();
  sent_ = 0;
  if (!status_) kill(pid_, SIGTERM);
  const Deadline deadline(grace);
  while (!deadline.passed() && (pump() || !status_)) {
    if (output_.size() > kLongestLine) output_.clear();
  }
  kill_group();
  return status_.value_or(kSignalled + SIGKILL);
}

std::string describe_status(int status) {
  const int signal = status - kSignalled;
  if (signal <= 0 || signal > SIGSYS) return fmt::format("exited with status {}", status);
  return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

}  // namespace hw
