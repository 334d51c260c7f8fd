#include "connect/files/settling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"

namespace hw::connect::files {
namespace {

const Code kStillWritten{"HW0527", "a file changed while it was being loaded",
                         "The rows that were read may be a part of the file, so none were kept. Have the program "
                         "that makes the file write it under a name that `path` does not match, and then rename it. "
                         "Where it cannot, give the source a `settle:` that is longer than any pause of that program."};
const Code kUnsettled{"HW1401", "a file has not settled",
                      "With `settle: 5m`, a file is read only once it has been left alone for five minutes, since a "
                      "program may still be writing it. `load: new_files` leaves a younger file to a later run. Any "
                      "other source needs all its files, so its load fails and its table stays as it is."};

}  // namespace

std::function<void()> watch_for_changes(const std::vector<csv::TextFile>& files) {
  std::vector<std::string> before;
  before.reserve(files.size());
  for (const auto& file : files) before.push_back(stamp_of(file.path));
  return [files, before] {
    for (std::size_t i = 0; i < files.size(); ++i) {
      const std::string stamp = stamp_of(files[i].path);
      if (!stamp.empty() && stamp != before[i]) throw Failure(still_written(files[i].name));
    }
  };
}

Diagnostic still_written(const std::string& name) {
  return error(
      kStillWritten, name + " changed while it was being loaded", {},
      "run again once it is complete; with `settle: 1m`, a source reads only files that were left alone that long");
}

void wait_for_unfinished_lines(const Input& input) {
  constexpr std::chrono::milliseconds kGrace(1000);
  for (const auto& file : input.files) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(file.modified + kGrace - std::chrono::system_clock::now());
    if (left.count() <= 0 || left > kGrace || file.path.ends_with(".gz")) continue;
    // A line break in UTF-16 ends with a zero byte.
    const int last = std::ifstream(input.storage.locate(file.path), std::ios::binary).seekg(-1, std::ios::end).get();
    if (last > 0 && last != '\n' && last != '\r') pause_for(left);
  }
}

void keep_settled(const Input& input, std::vector<Entry>& files, bool may_leave) {
  const ReadRequest& request = input.request;
  if (!request.options.contains("settle")) return;
  const auto text = request.options.at("settle").get<std::string>();
  const auto settle = parse_duration(text);
  if (!settle)
    throw Failure(kUnsettled, fmt::format("`settle` cannot be `{}`", text), {}, "give a time such as 30s or 5m");
  const auto is_settled = [&, start = now()](const Entry& file) { return file.modified + *settle <= start; };
  const auto young = std::ranges::stable_partition(files, is_settled);
  if (young.empty()) return;
  const std::string message =
      fmt::format("{} changed less than {} ago, and may be incomplete", input.name_of(young.front()), text);
  if (!may_leave || (young.size() == files.size() && request.declared.empty() && request.stored.empty())) {
    throw TransientFailure(kUnsettled, message, {}, "run again later, or shorten `settle`");
  }
  request.report(note(kUnsettled, message + (young.size() > 1 ? fmt::format(", like {} more", young.size() - 1) : ""),
                      {}, "a later run loads what has settled by then"));
  files.erase(young.begin(), young.end());
}

}  // namespace hw::connect::files
