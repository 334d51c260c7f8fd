// usage: supervisor OUTPUT FLAG PROGRAM ARGUMENT...
//
// Runs a script, exits as it did, and first ends every process that it started. Killing a process group is not enough:
// `timeout`, `setsid` and a detached child all leave theirs. Orphans come here instead of to init.
//
// The script's standard output goes to the file OUTPUT, or to standard error where that is empty. The file FLAG is
// created if a process that could still write to OUTPUT had to be killed.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;

constexpr int kCannotRun = 126;
constexpr int kSignalled = 128;

struct Orphan {
  pid_t pid = 0;
  bool may_write = false;
};

std::vector<Orphan> orphans(const fs::path& output) {
  std::vector<Orphan> found;
  std::error_code gone;
  for (fs::directory_iterator entry("/proc", gone); entry != fs::directory_iterator(); entry.increment(gone)) {
    std::string stat;  // "PID (NAME) STATE PARENT ..."
    std::getline(std::ifstream(entry->path() / "stat"), stat, '\0');
    pid_t pid = 0;
    pid_t parent = 0;
    char state = 0;
    std::istringstream(stat) >> pid;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    if (pid <= 0 || parent != getpid()) continue;
    const bool prints_nothing = stat.find(" (sleep) ") != std::string::npos;
    found.push_back({pid, !prints_nothing && fs::equivalent(entry->path() / "fd/1", output, gone)});
  }
  return found;
}

/// Whether any child still runs.
bool reap_the_dead() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

/// A process substitution, as in `> >(sort)`, ends a moment after its shell.
void wait_for_writers(const fs::path& output) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (reap_the_dead() && std::ranges::any_of(orphans(output), &Orphan::may_write) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

/// Killing one makes orphans of its children, so this goes on until none is left that can be killed.
void kill_orphans(const fs::path& output, const char* flag) {
  for (bool killed = true; killed && reap_the_dead();) {
    killed = false;
    for (const auto& [pid, may_write] : orphans(output)) {
      if (may_write) std::ofstream(flag).put('\n');
      if (kill(pid, SIGKILL) != 0) continue;
      waitpid(pid, nullptr, 0);
      killed = true;
    }
  }
}

[[noreturn]] void become(char** arguments, const fs::path& output, pid_t group, const sigset_t& signals) {
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  // Appending, so that `>> /dev/stdout` and plain printing do not write over each other.
  const int file =
      output.empty() ? STDERR_FILENO : open(output.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (setpgid(0, group) == 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0) execv(arguments[0], arguments);
  std::perror(arguments[0]);
  _exit(kCannotRun);
}

/// On SIGTERM the script's group gets the same, and the script a second to end.
int await(pid_t script, pid_t group, const sigset_t& signals) {
  for (;;) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == script) return WIFSIGNALED(status) ? kSignalled + WTERMSIG(status) : WEXITSTATUS(status);
    }
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal == SIGALRM) kill(script, SIGKILL);
    if (signal != SIGTERM) continue;
    kill(-group, SIGTERM);
    alarm(1);
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 4) return kCannotRun;
  const fs::path output = arguments[1];
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGALRM}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // That group is killed when Headwater dies. The script stays in it, and this must outlive it.
  const pid_t group = getpgrp();
  setpgid(0, 0);

  const pid_t script = fork();
  if (script < 0) return kCannotRun;
  if (script == 0) become(arguments + 3, output, group, signals);
  const int status = await(script, group, signals);
  if (status == 0) wait_for_writers(output);
  kill_orphans(output, arguments[2]);
  return status;
}
