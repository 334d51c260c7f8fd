#include "base/memory_cap.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string_view>

#include "base/diagnostic.hpp"

namespace hw {
namespace {

const Code kMemoryCap{"HW1101", "the process's memory is capped too low",
                      "`ulimit -v` counts the libraries that Headwater maps and the stacks of its threads, which take "
                      "hundreds of megabytes that are never used. `resources: {memory: ...}` limits what queries "
                      "hold instead, and lets them spill to disk."};

constexpr std::uint64_t kMegabyte = 1 << 20;
constexpr std::uint64_t kLeastCap = 384 * kMegabyte;

std::optional<std::uint64_t> address_space_cap() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

void on_crash(int /*signal*/) {
  constexpr std::string_view kMessage =
      "error[HW1101]: Headwater stopped abruptly, most likely out of memory under `ulimit -v`\n"
      "  = what was committed stays\n"
      "  = help: raise `ulimit -v`, or remove it and set `resources: {memory: ...}` in headwater.yml\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

}  // namespace

void respect_memory_cap() {
  const auto cap = address_space_cap();
  if (!cap) return;
  for (const int signal : {SIGABRT, SIGSEGV}) static_cast<void>(std::signal(signal, on_crash));
  if (*cap >= kLeastCap) return;
  throw Failure(kMemoryCap,
                fmt::format("`ulimit -v` allows {} MB of memory, and Headwater needs at least {} MB", *cap / kMegabyte,
                            kLeastCap / kMegabyte),
                {}, "raise it, or remove it and set `resources: {memory: ...}` in headwater.yml");
}

std::optional<std::uint64_t> memory_under_cap() {
  const auto cap = address_space_cap();
  return cap ? std::optional(std::max(*cap, kLeastCap) / 2) : std::nullopt;
}

}  // namespace hw
