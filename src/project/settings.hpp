#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "duck/sql.hpp"
#include "project/config_value.hpp"
#include "types/casts.hpp"

namespace hw::project {

struct ConnectionSpec {
  Located<std::string> name;
  Located<std::string> connector;
  ConfigValue options;  ///< every other key, for the connector to check
};

/// Where a target keeps its data files: a local folder, or a path under a `files` connection's root.
struct DataLocation {
  std::optional<Located<std::string>> connection;
  ConfigValue path;
};

struct Target {
  std::string name;                    ///< empty for the default lake
  std::optional<ConfigValue> catalog;  ///< a postgres:// URL or a SQLite file
  std::optional<DataLocation> data;
  std::optional<Located<std::string>> engine;  ///< for the models that name none
  bool sinks = true;
  bool is_protected = false;
};

/// `resources:`. What is not set is DuckDB's choice.
struct Resources {
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::size_t> threads;
  std::optional<ConfigValue> temp;  ///< a folder for what does not fit in memory
};

/// Each value is one typed SQL literal, ready to stand where `$name` does.
using Variables = std::map<std::string, duck::Sql>;

struct Watching;

/// headwater.yml, with the chosen target's overrides and the command line's `--var` applied.
struct Settings {
  std::string name;
  std::string timezone = "UTC";
  CastMode cast = CastMode::Strict;
  Variables vars;
  /// Variables that have no value here, such as for an unset `${NAME}`. Each is an error only where it is used.
  std::map<std::string, Diagnostic> unset_vars;
  std::map<std::string, ConnectionSpec> connections;
  std::map<std::string, ConfigValue> engines;  ///< for `engines/` to check
  std::vector<Located<std::string>> packages;  ///< requirements as pip spells them, or paths
  Resources resources;
  Duration keep_snapshots = std::chrono::days(7);  ///< of `upkeep:`
  std::shared_ptr<const Watching> watching;        ///< `schedules:` and `alerts:`; null without either
  Target target;
  std::vector<std::string> target_names;
};

}  // namespace hw::project
