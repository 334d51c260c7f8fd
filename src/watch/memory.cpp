#include "watch/memory.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "project/work_files.hpp"
#include "report/output.hpp"

namespace hw::watch {
namespace {

const Code kWatchedAlready{"HW2023", "the project is watched already",
                           "Two processes would each run every schedule, and each send every alert. One `watch` may "
                           "run for each target of a folder."};

Instant instant_of(const report::Json& microseconds) {
  return Instant(std::chrono::microseconds(microseconds.get<std::int64_t>()));
}

}  // namespace

Memory::Memory(const fs::path& work_directory, const std::string& target)
    : file_(work_directory / "watch" / (project::target_file_name(target) + ".json")) {
  const fs::path lock = file_.string() + ".lock";
  if (!fs::exists(lock)) write_file(lock, "");
  lock_ = Descriptor(open(lock.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0)
    throw Failure(kWatchedAlready, "another `headwater watch` is running for this target", {}, "stop it first");
  if (!fs::exists(file_)) return;
  try {
    const auto json = report::Json::parse(saved_ = read_file(file_));
    for (const auto& [name, time] : json.at("last_runs").items()) last_runs[name] = instant_of(time);
    last_upkeep = instant_of(json.at("last_upkeep"));
    for (const auto& each : json.at("troubles"))
      troubles[{each.at("event"), each.at("kind"), each.at("name")}] = each.at("message");
  } catch (const report::Json::exception&) {  // NOLINT(bugprone-empty-catch): as if it were lost
  }
}

void Memory::save() {
  report::Json json = report::document();
  json.update({{"last_runs", report::Json::object()},
               {"last_upkeep", last_upkeep.time_since_epoch().count()},
               {"troubles", report::Json::array()}});
  for (const auto& [name, time] : last_runs) json["last_runs"][name] = time.time_since_epoch().count();
  for (const auto& [trouble, message] : troubles)
    json["troubles"].push_back(
        {{"event", trouble.event}, {"kind", trouble.kind}, {"name", trouble.name}, {"message", message}});
  const std::string text = report::to_text(json);
  if (text != saved_) write_file(file_, text);
  saved_ = text;
}

}  // namespace hw::watch
