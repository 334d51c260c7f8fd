#include "project/watching.hpp"

#include <fmt/core.h>

#include "project/calendar.hpp"
#include "project/config_reader.hpp"
#include "project/scanner.hpp"

namespace hw::project {
namespace {

/// Throws unless `map` has just one of the two keys.
void need_one_of(const ConfigValue& map, std::string_view a, std::string_view b, const std::string& what,
                 const Span& span, const char* example) {
  if ((map.find(a) == nullptr) != (map.find(b) == nullptr)) return;
  throw Failure(kMissingKey, fmt::format("{} needs either `{}` or `{}`", what, a, b), span, example);
}

std::vector<std::string> texts_under(const ConfigValue& map, std::string_view key) {
  std::vector<std::string> texts;
  const ConfigValue* list = map.find(key);
  for (const auto& item : list != nullptr ? items_of(*list) : std::vector<ConfigValue>())
    texts.push_back(text_of(item, fmt::format("`{}`", key)).value);
  return texts;
}

ScheduleSpec read_schedule(const ConfigEntry& entry, const std::string& timezone, Diagnostics& diagnostics) {
  const ConfigValue& map = entry.value;
  const std::string what = fmt::format("the schedule `{}`", entry.key.value);
  check_keys(map, what, {"cron", "every", "timezone", "select", "exclude"}, diagnostics);
  need_one_of(map, "cron", "every", what, entry.key.span, "write `cron: \"0 3 * * *\"` or `every: 10m`");
  ScheduleSpec schedule{entry.key, {}, timezone, {}, texts_under(map, "select"), texts_under(map, "exclude")};
  if (const ConfigValue* cron = map.find("cron")) schedule.cron = text_of(*cron, "`cron`");
  if (const ConfigValue* every = map.find("every")) {
    schedule.every = duration_of(text_of(*every, "`every`"));
    if (schedule.every == Duration())
      throw Failure(kBadValue, "`every` is no time at all", every->span, "write 1s or more");
  }
  if (const ConfigValue* zone = map.find("timezone")) {
    if (schedule.every)
      throw Failure(kBadValue, "an interval has no time zone", zone->span, "remove it, or use `cron`");
    check_time_zone(text_of(*zone, "`timezone`"));
    schedule.timezone = zone->text;
  }
  return schedule;
}

AlertSpec read_alert(const ConfigValue& map, Diagnostics& diagnostics) {
  const std::vector<std::string> events{"failed", "overdue", "recovered"};
  check_keys(map, "an alert", {"when", "command", "url", "headers"}, diagnostics);
  need_one_of(map, "command", "url", "an alert", map.span, "write `command: [./notify.sh]` or `url: ${WEBHOOK}`");
  AlertSpec alert{events};
  if (const ConfigValue* when = map.find("when")) {
    alert.when.clear();
    for (const auto& item : items_of(*when))
      alert.when.push_back(events[choice(text_of(item, "`when`"), "an event", events)]);
  }
  if (const ConfigValue* command = map.find("command")) {
    alert.command = items_of(*command);
    text_of(alert.command.empty() ? *command : alert.command[0], "`command`");
    for (const auto& word : alert.command) text_of(word, "a word of `command`");
  } else {
    text_of(alert.url.emplace(*map.find("url")), "`url`");
  }
  if (const ConfigValue* headers = map.find("headers")) {
    if (!alert.url)
      throw Failure(kBadValue, "a command takes no `headers`", headers->span, "remove them, or use `url`");
    alert.headers = entries_of(*headers, "`headers`");
    for (const auto& header : alert.headers) text_of(header.value, "a header");
  }
  return alert;
}

}  // namespace

Watching read_watching(const ConfigValue& file, const std::string& timezone, Diagnostics& diagnostics) {
  Watching watching{.has_upkeep = file.find("upkeep") != nullptr};
  if (const ConfigValue* schedules = file.find("schedules")) {
    attempt(diagnostics, [&] {
      for (const auto& entry : entries_of(*schedules, "`schedules`"))
        attempt(diagnostics, [&] { watching.schedules.push_back(read_schedule(entry, timezone, diagnostics)); });
    });
  }
  if (const ConfigValue* alerts = file.find("alerts")) {
    for (const auto& item : items_of(*alerts))
      attempt(diagnostics, [&] { watching.alerts.push_back(read_alert(item, diagnostics)); });
  }
  return watching;
}

}  // namespace hw::project
