#include "project/settings_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "project/calendar.hpp"
#include "project/config_reader.hpp"
#include "project/node_options.hpp"
#include "project/resources.hpp"
#include "project/secrets.hpp"
#include "project/variables.hpp"
#include "project/watching.hpp"

namespace hw::project {

const std::vector<std::string> kProjectKeys = {
    "name",  "timezone", "encoding", "cast",   "vars",      "defaults", "connections", "targets", "sources",
    "seeds", "engines",  "packages", "upkeep", "resources", "dbt",      "schedules",   "alerts"};
const std::vector<std::string> kTargetKeys = {"catalog",     "data",   "sinks",   "protected", "vars",
                                              "connections", "engine", "engines", "resources"};

namespace {

const Code kUnknownEngine{"HW0009", "an engine is unknown",
                          "`@engine NAME` and `engine: NAME` take `duckdb` or a key of `engines:` in headwater.yml."};

const Code kNoValue{"HW0010", "a variable has no value on this target",
                    "The variable is set only under another target's `vars:`. Give it a value in the top-level "
                    "`vars:`, or with --var."};

using Kind = ConfigValue::Kind;
using Entries = std::map<std::string, ConfigEntry>;

/// The parts that a target overrides.
struct Overridable {
  Entries vars;  ///< by lower-case name
  Entries connections;
  Entries engines;
  Resources resources;
};

/// Lays `over` on `base` key by key. A null removes a key, and another connector starts afresh.
void overlay(ConfigValue& base, const ConfigValue& over) {
  const ConfigValue* before = base.find("connector");
  const ConfigValue* after = over.find("connector");
  if (base.kind != Kind::Map || (before != nullptr && after != nullptr && before->text != after->text)) {
    base = {.kind = Kind::Map, .span = over.span};
  }
  for (const auto& entry : over.entries) {
    std::erase_if(base.entries, [&](const ConfigEntry& old) { return old.key.value == entry.key.value; });
    if (entry.value.kind != Kind::Null) base.entries.push_back(entry);
  }
}

class SettingsReader {
 public:
  SettingsReader(const ConfigValue& file, Diagnostics& diagnostics) : file_(file), diagnostics_(diagnostics) {}

  Settings read(const LoadOptions& options) {
    read_project_keys();
    Overridable parts;
    add_overrides(file_, parts);
    choose_target(options.target, parts);
    for (const auto& [name, entry] : parts.connections) {
      attempt(diagnostics_, [&, &entry = entry] { add_connection(entry); });
    }
    for (const auto& [name, entry] : parts.engines) settings_.engines[name] = entry.value;
    settings_.resources = parts.resources;
    set_variables(parts.vars);
    for (const auto& assignment : options.variables) override_variable(assignment, parts.vars);
    return std::move(settings_);
  }

 private:
  /// Calls `read` with the value of `key`, if `map` has one.
  template <class Read>
  void with(const ConfigValue& map, std::string_view key, Read read) {
    if (const ConfigValue* value = map.find(key)) attempt(diagnostics_, [&] { read(*value); });
  }

  template <class Read>
  void each_entry(const ConfigValue& map, std::string_view key, Read read) {
    with(map, key, [&](const ConfigValue& section) {
      for (const auto& entry : entries_of(section, fmt::format("`{}`", key)))
        attempt(diagnostics_, [&] { read(entry); });
    });
  }

  void read_project_keys() {
    for (const auto& [key, value] : entries_of(file_, "headwater.yml")) {
      if (key.value.starts_with("x-") || std::ranges::count(kProjectKeys, key.value) > 0) continue;
      diagnostics_.push_back(unknown_key(key, "headwater.yml", kProjectKeys));
    }
    attempt(diagnostics_,
            [&] { settings_.name = text_of(required(file_, "name", "headwater.yml", file_.span), "`name`").value; });
    with(file_, "timezone", [&](const ConfigValue& value) {
      check_time_zone(text_of(value, "`timezone`"));
      settings_.timezone = value.text;
    });
    with(file_, "encoding",
         [](const ConfigValue& value) { check_encoding(text_of(value, "`encoding`").value, value.span); });
    with(file_, "cast", [&](const ConfigValue& value) { settings_.cast = cast_mode(text_of(value, "`cast`")); });
    with(file_, "upkeep", [&](const ConfigValue& upkeep) {
      check_keys(upkeep, "`upkeep`", {"keep_snapshots"}, diagnostics_);
      with(upkeep, "keep_snapshots",
           [&](const ConfigValue& age) { settings_.keep_snapshots = duration_of(text_of(age, "`keep_snapshots`")); });
    });
    if (file_.find("schedules") != nullptr || file_.find("alerts") != nullptr)
      settings_.watching = std::make_shared<const Watching>(read_watching(file_, settings_.timezone, diagnostics_));
    with(file_, "packages", [&](const ConfigValue& value) {
      for (const auto& item : items_of(value)) settings_.packages.push_back(text_of(item, "a package"));
    });
  }

  void add_overrides(const ConfigValue& map, Overridable& parts) {
    Entries own;
    each_entry(map, "vars", [&](const ConfigEntry& entry) {
      check_variable_name(entry.key);
      if (!own.emplace(lower(entry.key.value), entry).second) {
        throw Failure(kBadValue, fmt::format("`{}` differs from another variable only in case", entry.key.value),
                      entry.key.span, "rename one of them");
      }
      parts.vars.try_emplace(lower(entry.key.value), entry).first->second.value = entry.value;
      if (!is_unset(entry.value)) variable_literal(entry.value);
    });
    const auto add_to = [](Entries& entries) {
      return [&entries](const ConfigEntry& entry) {
        entries_of(entry.value, fmt::format("`{}`", entry.key.value));
        overlay(entries.try_emplace(entry.key.value, ConfigEntry{entry.key}).first->second.value, entry.value);
      };
    };
    each_entry(map, "connections", add_to(parts.connections));
    each_entry(map, "engines", add_to(parts.engines));
    with(map, "resources", [&](const ConfigValue& value) { read_resources(value, parts.resources, diagnostics_); });
  }

  DataLocation read_data(const ConfigValue& value) {
    if (value.kind != Kind::Map) {
      text_of(value, "`data`");
      return {.path = value};
    }
    check_keys(value, "`data`", {"connection", "path"}, diagnostics_);
    DataLocation data{.path = required(value, "path", "`data`", value.span)};
    text_of(data.path, "`path`");
    if (const ConfigValue* connection = value.find("connection"))
      data.connection = text_of(*connection, "`connection`");
    return data;
  }

  Target read_target(const ConfigEntry& entry) {
    const ConfigValue& map = entry.value;
    check_keys(map, fmt::format("target `{}`", entry.key.value), kTargetKeys, diagnostics_);
    Target target{.name = entry.key.value, .sinks = false};
    with(map, "catalog", [&](const ConfigValue& value) {
      text_of(value, "`catalog`");
      target.catalog = value;
    });
    with(map, "data", [&](const ConfigValue& value) { target.data = read_data(value); });
    with(map, "engine", [&](const ConfigValue& value) { target.engine = text_of(value, "`engine`"); });
    with(map, "sinks", [&](const ConfigValue& value) { target.sinks = boolean_of(value, "`sinks`"); });
    with(map, "protected", [&](const ConfigValue& value) { target.is_protected = boolean_of(value, "`protected`"); });
    return target;
  }

  void choose_target(const std::string& chosen, Overridable& parts) {
    const Overridable base = parts;
    bool is_declared = false;
    each_entry(file_, "targets", [&](const ConfigEntry& entry) {
      const std::string& name = entry.key.value;
      is_declared = is_declared || name == chosen;
      if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) {
        throw Failure(kBadValue, fmt::format("`{}` cannot be a target's name", name), entry.key.span,
                      "use a name with no `/`, and no dot at its start");
      }
      settings_.target_names.push_back(name);
      Target target = read_target(entry);
      Overridable overridden = base;
      add_overrides(entry.value, overridden);
      if (name == chosen) {
        settings_.target = std::move(target);
        parts = std::move(overridden);
      } else {
        elsewhere_.merge(overridden.vars);
      }
    });
    // A slip in `targets` must not turn delivery on.
    const ConfigValue* targets = file_.find("targets");
    if (chosen.empty()) settings_.target.sinks = targets == nullptr || targets->kind == Kind::Null;
    if (settings_.target.name == chosen) return;
    if (is_declared) throw Failure(diagnostics_.back());
    throw UsageError(fmt::format("the project has no target `{}`", chosen),
                     settings_.target_names.empty() ? "add it under `targets:` in headwater.yml"
                                                    : choose_from(chosen, settings_.target_names));
  }

  void add_connection(const ConfigEntry& entry) {
    const auto what = fmt::format("connection `{}`", entry.key.value);
    ConnectionSpec spec{entry.key, text_of(required(entry.value, "connector", what, entry.key.span), "`connector`"),
                        entry.value};
    std::erase_if(spec.options.entries, [](const ConfigEntry& option) { return option.key.value == "connector"; });
    spec.options.span = entry.key.span;
    settings_.connections.emplace(entry.key.value, std::move(spec));
  }

  void set_variables(Entries& declared) {
    for (const auto& [folded, entry] : declared) {
      try {
        settings_.vars[entry.key.value] = variable_literal(entry.value);
      } catch (const Failure& failure) {
        settings_.vars.erase(entry.key.value);
        settings_.unset_vars[entry.key.value] = failure.diagnostic;
      }
    }
    for (const auto& [folded, entry] : elsewhere_) {
      if (!declared.emplace(folded, entry).second) continue;
      settings_.unset_vars[entry.key.value] =
          error(kNoValue, fmt::format("`${}` has a value only on another target", entry.key.value), entry.key.span,
                "give it a value in the top-level `vars:`, or with --var");
    }
  }

  void override_variable(const std::string& assignment, const Entries& declared) {
    const auto equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw UsageError(fmt::format("--var {} has no value", assignment), "write --var name=value");
    }
    const std::string given = assignment.substr(0, equals);
    const auto found = declared.find(lower(given));
    if (found == declared.end()) {
      std::vector<std::string> names;
      for (const auto& [folded, entry] : declared) names.push_back(entry.key.value);
      throw UsageError(fmt::format("--var {}: the project has no such variable", given),
                       did_you_mean(given, names, "declare it under `vars:` in headwater.yml"));
    }
    const std::string& name = found->second.key.value;
    settings_.vars[name] = overriding_literal(name, found->second.value, assignment.substr(equals + 1));
    settings_.unset_vars.erase(name);
  }

  const ConfigValue& file_;
  Diagnostics& diagnostics_;
  Settings settings_;
  Entries elsewhere_;  ///< the variables of the targets that were not chosen
};

}  // namespace

Settings read_settings(const ConfigValue& file, const LoadOptions& options, Diagnostics& diagnostics) {
  register_environment_secrets(file);
  Settings settings = SettingsReader(file, diagnostics).read(options);
  if (const auto engine = std::exchange(settings.target.engine, std::nullopt)) {
    attempt(diagnostics, [&] { settings.target.engine = find_engine(settings, *engine); });
  }
  return settings;
}

std::optional<Located<std::string>> find_engine(const Settings& settings, const Located<std::string>& name) {
  if (iequals(name.value, "duckdb")) return std::nullopt;
  if (settings.engines.contains(name.value)) return name;
  std::vector<std::string> names = {"duckdb"};
  for (const auto& [known, options] : settings.engines) names.push_back(known);
  throw Failure(kUnknownEngine, fmt::format("the project has no engine `{}`", name.value), name.span,
                did_you_mean(name.value, names, "add it under `engines:` in headwater.yml"));
}

}  // namespace hw::project
