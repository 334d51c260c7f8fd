#include "report/diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"
#include "report/outline.hpp"

namespace hw::report {
namespace {

using diff::Affected;
using diff::Change;
using diff::Changes;
using diff::DataDifference;
using diff::PartChange;
using diff::RelationChange;
using diff::Values;

Json part_json(const PartChange& part) {
  return {{"name", part.name},
          {"change", to_string(part.change)},
          {"before", or_null(part.before)},
          {"after", or_null(part.after)}};
}

Json relation_json(const RelationChange& change) {
  return {{"name", change.name},
          {"kind", change.kind},
          {"change", to_string(change.change)},
          {"renamed_from", or_null(change.renamed_from)},
          {"breaking", change.breaking},
          {"compared", change.compared},
          {"rows_changed", change.rows_changed},
          {"columns", array_of(change.columns, part_json)},
          {"settings", array_of(change.settings, part_json)}};
}

Json affected_json(const std::vector<Affected>& affected) {
  Json json{{"columns", Json::array()}, {"tests", Json::array()}, {"sinks", Json::array()}};
  for (const auto& one : affected) {
    const auto add_column = [&](const std::string& name, const char* effect, bool certain) {
      json["columns"].push_back(
          {{"relation", one.relation}, {"column", name}, {"effect", effect}, {"certain", certain}});
    };
    for (const auto& column : one.values) add_column(column.name, "value", column.certain);
    for (const auto& name : one.other_columns) add_column(name, "rows", one.rows_certain);
    for (const auto& name : one.tests) json["tests"].push_back({{"relation", one.relation}, {"name", name}});
    for (const auto& name : one.sinks) json["sinks"].push_back({{"relation", one.relation}, {"name", name}});
  }
  return json;
}

Json changes_json(const DiffBase& base, const Changes& changes) {
  Json json = document();
  json["base"] = {{"name", base.name}, {"commit", or_null(base.commit)}};
  json["breaking"] = changes.is_breaking();
  json["complete"] = changes.is_complete();
  json["relations"] = array_of(changes.relations, relation_json);
  json["affected"] = affected_json(changes.affected);
  json["broken"] = array_of(changes.broken, [](const auto& broken) -> Json {
    return {{"relation", broken.relation}, {"reason", broken.reason}};
  });
  json["diagnostics"] = diagnostics_json(changes.new_errors);
  json["earlier_diagnostics"] = diagnostics_json(changes.old_errors);
  return json;
}

std::string code_list(const Outline& out, const std::vector<std::string>& names) {
  std::vector<std::string> parts;
  for (const auto& name : names) parts.push_back(out.code(name));
  return join(parts, ", ");
}

/// "retyped column total: DOUBLE -> BIGINT"
std::string part_line(const Outline& out, const PartChange& part, std::string_view noun) {
  if (part.change == Change::Logic) return "changed the logic of column " + out.code(part.name);
  std::string line = fmt::format("{} {}{}", to_string(part.change), noun, out.code(part.name));
  if (part.before) line += ": " + out.code(*part.before);
  if (part.after) line += (part.before ? " -> " : ": ") + out.code(*part.after);
  return line;
}

void write_relation(Outline& out, const RelationChange& change) {
  out.item(fmt::format("{}: {} {}{}", out.code(change.name), change.kind, to_string(change.change),
                       change.breaking ? ", " + out.strong("breaking") : ""));
  if (change.renamed_from) out.detail("renamed from " + out.code(*change.renamed_from));
  for (const auto& column : change.columns) out.detail(part_line(out, column, "column "));
  for (const auto& setting : change.settings) out.detail(part_line(out, setting, ""));
  if (!change.compared) {
    out.detail("changed its query, and not all of its columns are known");
  } else if (change.rows_changed) {
    out.detail("changed its rows");
  }
}

void write_affected(Outline& out, const Affected& affected) {
  std::vector<std::string> certain;
  std::vector<std::string> possible;
  for (const auto& column : affected.values) (column.certain ? certain : possible).push_back(column.name);
  out.item(out.code(affected.relation));
  if (!certain.empty()) out.detail("values: " + code_list(out, certain));
  if (!possible.empty()) out.detail("values, possibly (opaque lineage): " + code_list(out, possible));
  if (affected.rows) {
    out.detail(affected.rows_certain ? "rows, and so every column"
                                     : "rows, possibly (opaque lineage), and so every column");
  }
  if (!affected.tests.empty()) out.detail("tests: " + code_list(out, affected.tests));
  if (!affected.sinks.empty()) out.detail("sinks: " + code_list(out, affected.sinks));
}

void write_errors(Outline& out, std::string_view heading, const Diagnostics& errors) {
  if (!errors.empty()) out.heading(heading);
  for (const auto& error : errors) {
    out.item(fmt::format("{}{}: {}", error.span.file ? out.code(error.span.str()) + " " : "", error.code->id,
                         out.code(error.message)));
  }
}

std::string summary(const Outline& out, const DiffBase& base, const Changes& changes) {
  const std::string against =
      "Compared with " + out.code(base.name) + (base.commit ? " (" + base.commit->substr(0, 10) + ")" : "");
  if (changes.relations.empty() && !changes.is_breaking()) return against + ": no changes.";
  const auto downstream =
      std::ranges::count_if(changes.affected, [](const auto& a) { return a.rows || !a.values.empty(); });
  return fmt::format("{}: {} changed, {} affected downstream, {}.", against,
                     count_of(std::ssize(changes.relations), "table"), downstream,
                     changes.is_breaking() ? out.strong("breaking") : "nothing breaking");
}

Json values_json(const std::vector<std::string>& names, const Values& values) {
  Json row = Json::object();
  for (std::size_t i = 0; i < names.size(); ++i) row[names[i]] = or_null(values.at(i));
  return row;
}

Json table_json(const DataDifference& table) {
  const auto row_json = [&](const Values& values) { return values_json(table.compared, values); };
  const auto sample_json = [&](const auto& sample) -> Json {
    return {{"key", values_json(table.key, sample.key)},
            {"before", or_null(sample.before)},
            {"after", or_null(sample.after)}};
  };
  const auto column_json = [&](const auto& column) -> Json {
    return {{"name", column.name}, {"rows", column.rows}, {"samples", array_of(column.samples, sample_json)}};
  };
  return {{"name", table.name},
          {"differs", table.differs()},
          {"rows_before", or_null(table.rows_before)},
          {"rows_after", table.rows_after},
          {"schema", array_of(table.schema, part_json)},
          {"key", table.key},
          {"added", table.added},
          {"removed", table.removed},
          {"changed", table.changed},
          {"columns", array_of(table.columns, column_json)},
          {"added_samples", array_of(table.added_samples, row_json)},
          {"removed_samples", array_of(table.removed_samples, row_json)}};
}

std::string row_text(const std::vector<std::string>& names, const Values& values) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < names.size(); ++i) parts.push_back(names[i] + "=" + values.at(i).value_or("NULL"));
  return join(parts, ", ");
}

void write_table(Outline& out, const DataDifference& table) {
  out.heading(out.code(table.name));
  if (!table.rows_before) return out.item("only here: " + count_of(table.rows_after, "row"));
  out.item(fmt::format("{} -> {}, {}", count_of(*table.rows_before, "row"), count_of(table.rows_after, "row"),
                       table.key.empty() ? "with no unique key: a changed row counts as removed and added"
                                         : "matched by " + code_list(out, table.key)));
  for (const auto& change : table.schema) out.item(part_line(out, change, "column "));
  if (table.added > 0) out.item(count_of(table.added, "row") + " added");
  for (const auto& row : table.added_samples) out.detail(out.code(row_text(table.compared, row)));
  if (table.removed > 0) out.item(count_of(table.removed, "row") + " removed");
  for (const auto& row : table.removed_samples) out.detail(out.code(row_text(table.compared, row)));
  if (table.changed > 0) out.item(count_of(table.changed, "row") + " changed");
  for (const auto& column : table.columns) {
    out.item(fmt::format("{} differs in {}", out.code(column.name), count_of(column.rows, "row")));
    for (const auto& sample : column.samples) {
      out.detail(fmt::format("{}: {} -> {}", out.code(row_text(table.key, sample.key)),
                             out.code(sample.before.value_or("NULL")), out.code(sample.after.value_or("NULL"))));
    }
  }
}

}  // namespace

std::string render_diff(const DiffBase& base, const Changes& changes, DiffFormat format) {
  if (format == DiffFormat::Json) return to_text(changes_json(base, changes));
  Outline out(format == DiffFormat::Markdown);
  out.paragraph(summary(out, base, changes));
  if (!changes.broken.empty()) out.heading("Would no longer build");
  for (const auto& broken : changes.broken) out.item(out.code(broken.relation) + ": " + out.code(broken.reason));
  write_errors(out, "New errors", changes.new_errors);
  if (!changes.relations.empty()) out.heading("Changes");
  for (const auto& change : changes.relations) write_relation(out, change);
  if (!changes.affected.empty()) out.heading("Affected");
  for (const auto& affected : changes.affected) write_affected(out, affected);
  write_errors(out, "Errors on both sides, which may hide changes", changes.old_errors);
  return out.str();
}

std::string render_data_diff(const std::string& target, const std::vector<DataDifference>& tables, DiffFormat format) {
  if (format == DiffFormat::Json) {
    Json json = document();
    json["target"] = target;
    json["tables"] = array_of(tables, table_json);
    return to_text(json);
  }
  Outline out(format == DiffFormat::Markdown);
  const auto differing = std::ranges::count_if(tables, &DataDifference::differs);
  out.paragraph(fmt::format("Compared {} with {}: {} the same, {} different.", count_of(std::ssize(tables), "table"),
                            out.code(target), std::ssize(tables) - differing, differing));
  for (const auto& table : tables) {
    if (table.differs()) write_table(out, table);
  }
  return out.str();
}

}  // namespace hw::report
