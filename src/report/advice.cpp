#include "report/advice.hpp"

#include <algorithm>

#include "base/shell.hpp"
#include "base/text.hpp"

namespace hw::report {
namespace {

std::string& target_flag() {
  static std::string flag;
  return flag;
}

}  // namespace

void advise_for_target(std::string_view target) {
  target_flag() = target.empty() ? "" : " --target " + shell_word(target);
}

std::string with_target(std::string advice) {
  constexpr std::string_view kProgram = "headwater ";
  static const auto kOnALake = split(
      "backup check deliveries erase partitions query restate restore rollback run runs snapshots status vacuum verify",
      ' ');
  for (auto at = advice.find(kProgram); at != std::string::npos && !target_flag().empty();
       at = advice.find(kProgram, at + 1)) {
    // A command is in backticks, or else it ends the text.
    const std::size_t end = std::min(advice.find('`', at), advice.size());
    const std::string command = advice.substr(at + kProgram.size(), end - at - kProgram.size());
    if (contains_name(kOnALake, command.substr(0, command.find(' '))) &&
        command.find("--target") == std::string::npos) {
      advice.insert(end, target_flag());
    }
  }
  return advice;
}

}  // namespace hw::report
