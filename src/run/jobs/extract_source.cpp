#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/outside/open_source.hpp"
#include "duck/convert.hpp"
#include "lake/cursor.hpp"
#include "lake/data_files.hpp"
#include "lake/source_states.hpp"
#include "run/jobs/job.hpp"
#include "types/storage.hpp"

namespace hw::run {
namespace {

const Code kChanged{"HW0535", "a source changed during the run",
                    "A run checks the models against each source's columns when it starts. By the time this source "
                    "was read they were no longer the same, so nothing was written. The next run checks the new ones."};

/// The scan may need its connector for as long as its rows are read.
struct Reading {
  Reading(const JobContext& context, const lake::StoredTable* stored)
      : source(context.project, context.project.nodes[context.node], stored) {}

  analysis::OpenSource source;
  connect::Scan scan;
};

/// Where the strategy has a cursor and the table has rows: the lowest value that is still wanted.
std::optional<connect::CursorBound> cursor_bound(const JobContext& context, const lake::StoredTable* stored) {
  const auto strategy = project::describe(context.project.nodes[context.node].write.strategy.value);
  const Column* column =
      strategy.cursor && stored != nullptr ? find_column(stored->columns, *strategy.cursor) : nullptr;
  if (column == nullptr || strategy.needs_all_keys) return std::nullopt;
  const lake::Cursor cursor(context.duck, context.lake.table(stored->name), *column, strategy.overlap);
  if (!cursor.bound()) return std::nullopt;
  return connect::CursorBound{*column, *cursor.bound()};
}

/// A connector compares in the source's own type. Text that is parsed on the way in sorts differently there.
bool can_push_down(const connect::CursorBound& cursor, const Columns& given) {
  const Column* column = find_column(given, cursor.column.name);
  return column != nullptr && weakest_mode(column->type, cursor.column.type) == CastMode::Strict;
}

/// Whether a connector has given a column in the type that it is to have anyway.
bool is_converted_already(const Type& given, const Assignment& assignment) {
  const auto stored = stored_type(assignment.from.type);
  return given == assignment.to.type || (std::holds_alternative<Type>(stored) && std::get<Type>(stored) == given);
}

/// Whether DuckLake reads a column of this type from another program's file just as from one of its own.
bool is_plain_in_parquet(const Column& column) {
  const TypeId id = column.type.id;
  return id == TypeId::Boolean || id == TypeId::SmallInt || id == TypeId::Integer || id == TypeId::BigInt ||
         id == TypeId::Float || id == TypeId::Double || id == TypeId::Decimal || id == TypeId::Varchar ||
         id == TypeId::Date || id == TypeId::Timestamp || id == TypeId::TimestampTz;
}

/// The scan's staged file, linked into the lake, where it is the whole table and writing it again would change nothing.
std::optional<std::vector<std::string>> link_into_lake(const JobContext& context, const connect::Scan& scan) {
  const project::Node& node = context.project.nodes[context.node];
  const analysis::NodeAnalysis& analysed = context.analysis.nodes[context.node];
  const auto needs_no_check = [&](const Assignment& assignment) {
    const Column& given = *find_column(scan.columns, assignment.from.name);
    return (!given.nullable || assignment.from.nullable) &&
           duck::convert({given, assignment.to, assignment.mode}).text() == to_sql(duck::Identifier{given.name}).text();
  };
  if (scan.staged.size() != 1 || !std::holds_alternative<project::strategy::Table>(node.write.strategy.value) ||
      !same_shape(scan.columns, analysed.table_columns) || !std::ranges::all_of(scan.columns, is_plain_in_parquet) ||
      column_names(scan.columns) != column_names(analysed.table_columns) ||
      !std::ranges::all_of(analysed.assignments, needs_no_check)) {
    return std::nullopt;
  }
  const std::filesystem::path folder = lake::new_file_folder(context.lake, node.name);
  if (!folder.is_absolute()) return std::nullopt;
  const std::filesystem::path file = folder / "rows.parquet";
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (!problem) std::filesystem::create_hard_link(scan.staged.front(), file, problem);
  if (!problem) return std::vector{file.string()};
  std::filesystem::remove(folder, problem);  // as on another file system
  return std::nullopt;
}

/// Lets a connector read several sources in one pass.
void share_read(const JobContext& context, const CompanionStates& companions, connect::ReadRequest& request) {
  request.shared = context.attempt.staging.parent_path() / "shared";  // which lasts as long as the run
  std::filesystem::create_directories(request.shared);
  for (const auto& [id, state] : companions) {
    const project::Node& node = context.project.nodes[id];
    const analysis::OpenSource other(context.project, node, nullptr);
    request.companions.push_back(
        {node.name.str(), std::make_shared<const connect::Options>(other.request.options), state});
  }
}

}  // namespace

Assignments checked_columns(const Columns& columns, const project::Node& node, const analysis::NodeAnalysis& analysed) {
  const auto refuse = [&](const std::string& change) {
    return Failure(kChanged, fmt::format("the source of {} changed during the run: {}", node.name.str(), change),
                   node.span, "run again, to check the models against it");
  };
  for (const auto& column : columns) {
    if (node.write.contract || find_column(analysed.binding->columns, column.name) != nullptr) continue;
    throw refuse(fmt::format("`{}` is new", column.name));
  }
  Assignments projection;
  for (const auto& assignment : analysed.assignments) {
    const Column& expected = assignment.from;
    const Column* given = find_column(columns, expected.name);
    if (given == nullptr) throw refuse(fmt::format("`{}` is gone", expected.name));
    Column wanted{expected.name, given->type, expected.nullable};
    if (given->type != expected.type && !is_converted_already(given->type, assignment)) {
      // The check may have gone by the declared type, while the source was down.
      const auto mode = weakest_mode(given->type, expected.type);
      if (!mode || *mode > node.write.cast) {
        throw refuse(
            fmt::format("`{}` was {} and is now {}", expected.name, to_string(expected.type), to_string(given->type)));
      }
      wanted.type = expected.type;
    }
    projection.push_back({.from = *given, .to = std::move(wanted), .mode = node.write.cast, .stored = false});
  }
  // The writer may take the columns by their position in the binding.
  std::ranges::stable_sort(projection, {},
                           [&](const Assignment& a) { return find_column(analysed.binding->columns, a.to.name); });
  return projection;
}

Extracted extract_source(const JobContext& context, const lake::StoredTable* stored,
                         const CompanionStates& companions) {
  const project::Node& node = context.project.nodes[context.node];
  const analysis::NodeAnalysis& analysed = context.analysis.nodes[context.node];
  const auto reading = std::make_shared<Reading>(context, stored);
  analysis::OpenSource& source = reading->source;
  connect::ReadRequest& request = source.request;
  request.attempt = context.attempt;
  request.earlier = analysed.binding->columns;
  if (source.type.info.capabilities.shares_reads) share_read(context, companions, request);
  // The writer's own filter reaches into files just as well, and it then sees which rows were late.
  const bool filters = source.type.info.capabilities.cursor && source.type.info.name != "files";
  if (const auto cursor = filters ? cursor_bound(context, stored) : std::nullopt;
      cursor && can_push_down(*cursor, analysed.binding->columns)) {
    const auto strategy = project::describe(node.write.strategy.value);
    request.cursor = cursor;
    request.counts_rows = strategy.reports_late && !strategy.drops_versions;
  }
  request.report = [&](Diagnostic diagnostic) {
    const auto is_same = [&](const Diagnostic& shown) { return shown.message == diagnostic.message; };
    if (!diagnostic.span.file) diagnostic.span = node.span;
    if (std::ranges::none_of(analysed.diagnostics, is_same)) context.report(std::move(diagnostic));
  };
  const connect::Scan& scan = reading->scan = source.connector->read(context.duck, request);

  Extracted extracted{.version = scan.version, .keep_alive = reading, .source_rows = scan.source_rows};
  if (scan.nothing_new && stored != nullptr && same_shape(stored->columns, analysed.table_columns)) {
    return extracted;
  }
  extracted.rows = duck::convert_query(scan.rows, checked_columns(scan.columns, node, analysed));
  extracted.superseded = scan.superseded;
  extracted.files = link_into_lake(context, scan);
  extracted.record = [reading, &scan](lake::Lake& lake, const lake::WriteRecord& write) {
    if (scan.confirm) scan.confirm();
    lake::record_source_state(lake, write, {scan.files, scan.state});
  };
  return extracted;
}

std::optional<Hash> peek_source_version(duck::Connection& duck, const project::Project& project, project::NodeId source,
                                        const lake::StoredTable* stored) {
  const analysis::OpenSource open(project, project.nodes[source], stored);
  return open.connector->version(duck, open.request);
}

}  // namespace hw::run
