#include "project/recorded_schemas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "project/config_reader.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

const Code kFormat{"HW0040", "schemas.yml has an unknown format",
                   "`headwater pull` writes schemas.yml with `format: 1`. A higher number was written by a newer "
                   "Headwater. Upgrade, or delete the file and pull again."};

const Code kOutdated{"HW0041", "schemas.yml is out of date",
                     "A source, a sink's table or a table that keeps its rows no longer has the columns that "
                     "schemas.yml records, or is not in it. A run goes by the real columns, but a `check` without "
                     "credentials goes by the file, and may be wrong. `headwater pull` writes it afresh."};

using Section = std::map<std::string, Columns>;

std::string definition(const Column& column) { return to_string(column.type) + (column.nullable ? "" : " NOT NULL"); }

Section read_section(const ConfigValue& file, std::string_view key, Diagnostics& diagnostics) {
  Section section;
  const ConfigValue* map = file.find(key);
  if (map == nullptr) return section;
  for (const auto& entry : entries_of(*map, fmt::format("`{}`", key))) {
    attempt(diagnostics, [&] {
      const auto name = parse_relation_name(entry.key.value);
      Contract contract;
      add_columns(entry.value, contract);
      if (contract.columns.empty() && key != "sinks") {
        throw Failure(kBadValue, fmt::format("`{}` has no columns", entry.key.value), entry.key.span,
                      "run `headwater pull` again");
      }
      section[key != "sinks" && name ? name->key() : entry.key.value] = std::move(contract.columns);
    });
  }
  return section;
}

/// Plain where every YAML reader takes it as this text, and otherwise in double quotes.
std::string yaml_text(std::string_view text) {
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_ .,()[]/-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (is_plain_name(text.substr(0, 1)) && !text.ends_with(' ') && std::ranges::all_of(text, is_safe) &&
      !contains_name({"null", "true", "false", "yes", "no", "on", "off"}, text)) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(c);
    quoted += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02X}", byte) : std::string(1, c);
  }
  return quoted + '"';
}

std::string section_text(std::string_view key, const Section& section) {
  std::string text = section.empty() ? "" : fmt::format("{}:\n", key);
  for (const auto& [name, columns] : section) {
    text += fmt::format("  {}:{}\n", yaml_text(name), columns.empty() ? " {}" : "");
    for (const auto& column : columns) {
      text += fmt::format("    {}: {}\n", yaml_text(column.name), yaml_text(definition(column)));
    }
  }
  return text;
}

}  // namespace

RecordedSchemas parse_recorded_schemas(const SourcePtr& file, Diagnostics& diagnostics) {
  const ConfigValue root = parse_yaml(file, diagnostics);
  const ConfigValue* format = root.find("format");
  if (format == nullptr || format->text != "1") {
    throw Failure(kFormat, "this version of Headwater reads only a schemas.yml with `format: 1`",
                  format == nullptr ? root.span : format->span, "upgrade Headwater, or run `headwater pull` again");
  }
  check_keys(root, kRecordedSchemasFile, {"format", "target", "sources", "sinks", "tables"}, diagnostics);
  const ConfigValue* target = root.find("target");
  return {read_section(root, "sources", diagnostics), read_section(root, "sinks", diagnostics),
          read_section(root, "tables", diagnostics), target == nullptr ? "" : text_of(*target, "`target`").value};
}

std::string recorded_key(const SinkSpec& sink) { return sink.connection + " " + sink.entity; }

std::string column_differences(const Columns& before, const Columns& after) {
  std::vector<std::string> parts;
  for (const auto& column : after) {
    const Column* old = find_column(before, column.name);
    if (old == nullptr) {
      parts.push_back(fmt::format("`{}` is new", column.name));
    } else if (definition(*old) != definition(column)) {
      parts.push_back(fmt::format("`{}` went from {} to {}", column.name, definition(*old), definition(column)));
    }
  }
  for (const auto& column : before) {
    if (find_column(after, column.name) == nullptr) parts.push_back(fmt::format("`{}` is gone", column.name));
  }
  if (parts.empty() && column_names(before) != column_names(after)) return "the columns' order or spelling changed";
  return join(parts, ", ");
}

std::string pull_command(const Project& project) {
  const std::string target = project.recorded.target.value_or("");
  return target.empty() ? "headwater pull" : "headwater pull --target " + shell_word(target);
}

Diagnostic outdated_warning(const Project& project, std::string_view difference, const Span& span) {
  return warning(kOutdated, fmt::format("schemas.yml is out of date: {}", difference), span,
                 fmt::format("run `{}`, and commit the file", pull_command(project)));
}

void check_recorded_sink(const Project& project, const SinkSpec& sink, const std::optional<Columns>& live,
                         Diagnostics& diagnostics) {
  const auto recorded = project.recorded.sinks.find(recorded_key(sink));
  if (project.recorded.target != project.settings.target.name || recorded == project.recorded.sinks.end()) return;
  const std::string difference = column_differences(recorded->second, live.value_or(Columns()));
  if (difference.empty()) return;
  diagnostics.push_back(outdated_warning(project, fmt::format("in {}, {}", recorded->first, difference), sink.span));
}

std::string to_yaml(const RecordedSchemas& schemas) {
  const std::string target = schemas.target.value_or("");
  return "# Written by `headwater pull`, so that `check` needs no connection. Commit it.\nformat: 1\n" +
         (target.empty() ? "" : fmt::format("target: {}\n", yaml_text(target))) +
         section_text("sources", schemas.sources) + section_text("sinks", schemas.sinks) +
         section_text("tables", schemas.tables);
}

}  // namespace hw::project
