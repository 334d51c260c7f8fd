#include "report/history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "lake/layout.hpp"
#include "report/advice.hpp"
#include "report/json_values.hpp"

namespace hw::report {
namespace {

struct ColumnChange {
  std::string change;  ///< "added", "removed", "retyped" or "moved"
  std::string column;
  std::optional<std::string> from;
  std::optional<std::string> to;
};

std::vector<ColumnChange> changes_between(const Columns& before, const Columns& after) {
  const auto exact = [](const Columns& columns, const std::string& name) {
    const Column* column = find_column(columns, name);
    return column != nullptr && column->name == name ? column : nullptr;
  };
  std::vector<ColumnChange> changes;
  std::vector<std::string> kept;
  for (const auto& old : before) {
    if (exact(after, old.name) != nullptr) kept.push_back(old.name);
    if (exact(after, old.name) == nullptr) changes.push_back({"removed", old.name, to_string(old.type)});
  }
  std::size_t place = 0;
  for (const auto& column : after) {
    const Column* old = exact(before, column.name);
    if (old == nullptr) {
      changes.push_back({"added", column.name, std::nullopt, to_string(column.type)});
      continue;
    }
    if (old->type != column.type)
      changes.push_back({"retyped", column.name, to_string(old->type), to_string(column.type)});
    if (kept[place++] != column.name) changes.push_back({"moved", column.name});
  }
  return changes;
}

/// What `versions[i]` changed. The oldest, which is last, changed nothing.
std::vector<ColumnChange> changes_of(const std::vector<lake::SchemaVersion>& versions, std::size_t i) {
  return i + 1 < versions.size() ? changes_between(versions[i + 1].columns, versions[i].columns)
                                 : std::vector<ColumnChange>();
}

/// One for each snapshot that can still be read, newest first. Writes that share a snapshot are summed.
std::vector<lake::WriteRecord> by_snapshot(const std::vector<lake::WriteRecord>& writes) {
  std::vector<lake::WriteRecord> entries;
  for (lake::WriteRecord write : writes) {
    if (!write.snapshot || write.operation == "drop") continue;
    if (!entries.empty() && entries.back().snapshot == write.snapshot) {
      if (write.rows_written) *write.rows_written += entries.back().rows_written.value_or(0);
      if (write.operation == "update") write.operation = entries.back().operation;
      entries.pop_back();
    }
    entries.push_back(std::move(write));
  }
  std::ranges::reverse(entries);
  return entries;
}

std::string short_time(Instant time) { return format_instant(time).substr(0, 19) + "Z"; }

std::string number_text(const std::optional<std::int64_t>& number) { return number ? std::to_string(*number) : ""; }

Json about(const RelationName& name) {
  Json json = document();
  json["name"] = name.str();
  return json;
}

}  // namespace

Json schema_json(const RelationName& name, const std::vector<lake::WriteRecord>& writes) {
  const auto column_json = [](const Column& column) {
    return Json{{"name", column.name}, {"type", to_string(column.type)}, {"nullable", column.nullable}};
  };
  const auto change_json = [](const ColumnChange& change) {
    return Json{{"change", change.change},
                {"column", change.column},
                {"from", or_null(change.from)},
                {"to", or_null(change.to)}};
  };
  const auto versions = lake::schema_versions(writes);
  Json json = about(name);
  json["versions"] = array_of(versions, [&](const lake::SchemaVersion& version) {
    return Json{{"version", version.version},
                {"snapshot", or_null(version.snapshot)},
                {"run_id", version.run_id},
                {"captured_at", format_instant(version.captured_at)},
                {"columns", array_of(version.columns, column_json)},
                {"changes", array_of(changes_of(versions, &version - versions.data()), change_json)}};
  });
  return json;
}

std::string schema_text(const RelationName& name, const std::vector<lake::WriteRecord>& writes) {
  const auto versions = lake::schema_versions(writes);
  std::string text;
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const lake::SchemaVersion& version = versions[i];
    text += fmt::format("{}{} version {}: {}, {}\n", i == 0 ? "" : "\n", printable(name.str()), version.version,
                        version.snapshot ? fmt::format("snapshot {}", *version.snapshot) : "its snapshots have expired",
                        short_time(version.captured_at));
    std::vector<std::vector<std::string>> rows;
    for (const auto& column : version.columns)
      rows.push_back({"", column.name, to_string(column.type) + (column.nullable ? "" : " NOT NULL")});
    text += text_table({}, rows);
    for (const auto& [change, column, from, to] : changes_of(versions, i)) {
      const std::string types = from && to ? fmt::format(" from {} to {}", *from, *to) : "";
      text += printable(fmt::format("  * {} {}{}", change, column, types)) + "\n";
    }
  }
  return text;
}

Json snapshots_json(const RelationName& name, const std::vector<lake::WriteRecord>& writes) {
  Json json = about(name);
  json["snapshots"] = array_of(by_snapshot(writes), [](const lake::WriteRecord& write) {
    return Json{{"snapshot", *write.snapshot},
                {"name", write.name.str()},
                {"run_id", write.run_id},
                {"written_at", format_instant(write.written_at)},
                {"operation", write.operation},
                {"rows_written", or_null(write.rows_written)},
                {"rows_total", or_null(write.rows_total)}};
  });
  return json;
}

std::string snapshots_text(const RelationName& name, const std::vector<lake::WriteRecord>& writes) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& write : by_snapshot(writes)) {
    rows.push_back({number_text(write.snapshot), short_time(write.written_at), write.run_id,
                    write.operation + (write.name == name ? "" : ", as " + write.name.str()),
                    number_text(write.rows_written), number_text(write.rows_total)});
  }
  return text_table({"snapshot", "time", "run", "operation", "rows written", "rows"}, rows);
}

Json partitions_json(const project::Node& node, const std::vector<run::Partition>& partitions) {
  const auto* windowed = std::get_if<project::strategy::Windowed>(&node.write.strategy.value);
  Json json = about(node.name);
  json["grain"] = windowed != nullptr ? to_string(windowed->grain) : "dynamic";
  json["timezone"] = windowed != nullptr ? Json(windowed->timezone) : Json();
  json["partitions"] = array_of(partitions, [](const run::Partition& partition) {
    const auto& window = partition.window;
    return Json{{"partition", or_null(partition.label)},
                {"status", partition.status},
                {"start", window ? Json(format_instant(window->start)) : Json()},
                {"end", window ? Json(format_instant(window->end)) : Json()},
                {"rows", or_null(partition.rows)},
                {"error", partition.status == "failed" ? Json(partition.detail) : Json()},
                {"reason", partition.status == "stale" ? Json(partition.detail) : Json()}};
  });
  return json;
}

std::string partitions_text(const project::Node& node, const std::vector<run::Partition>& partitions) {
  std::vector<std::vector<std::string>> rows;
  // Adjacent windows in the same state share a line.
  for (auto first = partitions.begin(); first != partitions.end();) {
    const auto end = std::find_if(first + 1, partitions.end(), [&](const run::Partition& next) {
      return !next.window || next.status != first->status || next.detail != first->detail;
    });
    const std::string from = first->label.value_or("NULL");
    const std::string to = (end - 1)->label.value_or("NULL");
    rows.push_back({end - first == 1 ? from : from + " to " + to, first->status,
                    first->rows ? count_of(*first->rows, "row") : count_of(end - first, "window"), first->detail});
    first = end;
  }
  const std::string name = printable(shell_word(node.name.str()));
  std::string advice;
  if (std::ranges::any_of(partitions, [](const run::Partition& one) { return one.status != "built" && !one.is_held; }))
    advice += fmt::format("\n`headwater run {}` builds those that are not built\n", name);
  if (std::ranges::any_of(partitions, &run::Partition::is_held))
    advice += fmt::format("\n`headwater restate {}` rebuilds the stale ones that a run leaves alone\n", name);
  return text_table({"partition", "status", "size", "why"}, rows) + with_target(advice);
}

}  // namespace hw::report
