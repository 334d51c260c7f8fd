#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "project/config_value.hpp"

namespace hw::project {

/// An entry of `schedules:`. It has `cron` or `every`.
struct ScheduleSpec {
  Located<std::string> name;
  std::optional<Located<std::string>> cron;
  std::string timezone;
  std::optional<Duration> every;
  std::vector<std::string> select;
  std::vector<std::string> exclude;
};

/// An entry of `alerts:`. It has `command` or `url`, whose `${NAME}` are still unexpanded.
struct AlertSpec {
  std::vector<std::string> when;  ///< of "failed", "overdue" and "recovered"
  std::vector<ConfigValue> command;
  std::optional<ConfigValue> url;
  std::vector<ConfigEntry> headers;
};

/// What headwater.yml says to `watch`.
struct Watching {
  std::vector<ScheduleSpec> schedules;
  std::vector<AlertSpec> alerts;
  bool has_upkeep = false;
};

/// `timezone` is the project's.
Watching read_watching(const ConfigValue& file, const std::string& timezone, Diagnostics& diagnostics);

}  // namespace hw::project
