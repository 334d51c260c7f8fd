#include "watch/cron.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/install.hpp"
#include "base/text.hpp"

namespace hw::watch {
namespace {

const Code kBadCron{
    "HW2020", "a cron expression cannot be read",
    "It has five fields, as in Debian's cron: minute, hour, day of the month, month and day of the week. "
    "A sixth, in front, is the second. They are read by the Python library cronsim, which comes with "
    "Headwater's wheel, and which uv otherwise installs once into Headwater's cache."};

}  // namespace

std::deque<Instant> cron_times(const project::ScheduleSpec& schedule, Instant after) {
  const auto& [cron, span] = *schedule.cron;
  const nlohmann::json request{{"cron", cron},
                               {"timezone", schedule.timezone},
                               {"after", std::chrono::floor<Duration>(after).time_since_epoch().count()},
                               {"uv", find_uv()}};
  const ProcessResult result = run_process(python_module(python_interpreter(), "headwater.cron", {}), request.dump());
  const auto answer = nlohmann::json::parse(result.out, nullptr, false);
  if (!answer.is_object())
    throw Failure(kBadCron, fmt::format("the helper that reads `cron` failed: {}", trim(result.err)), span);
  if (answer.contains("error")) {
    throw Failure(kBadCron, fmt::format("`{}` is not a cron expression: {}", cron, answer["error"].get<std::string>()),
                  span, "write minute, hour, day, month and weekday, as in \"0 3 * * MON-FRI\"");
  }
  std::deque<Instant> times;
  for (const auto& time : answer.at("times")) times.emplace_back(Duration(time.get<std::int64_t>()));
  return times;
}

}  // namespace hw::watch
