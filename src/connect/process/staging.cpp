#include "connect/process/staging.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "duck/convert.hpp"
#include "types/storage.hpp"

namespace hw::connect {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;
using duck::Sql;

const Code kUnstageable{"HW0605", "a column cannot be passed to another process",
                        "Rows reach outside connectors and script models as Parquet files, which Arrow must read "
                        "exactly. TIMETZ, VARIANT, GEOMETRY and UNION columns cannot travel so, nor can an INTERVAL "
                        "inside another type. Cast the column in the query."};

/// Parquet's own interval has no sign, and only milliseconds.
const Type& staged_interval() {
  static const Type kType = parse_type("STRUCT(months INTEGER, days INTEGER, microseconds BIGINT)");
  return kType;
}

bool travels(const Type& type, bool nested) {
  if (type.id == TypeId::TimeTz || type.id == TypeId::Variant || type.id == TypeId::Geometry) return false;
  if (type.id == TypeId::Interval) return !nested;
  return std::ranges::all_of(type.fields, [](const Field& field) { return travels(field.type, true); });
}

Column staged_column(const Column& column) {
  const auto stored = stored_type(column.type);
  if (const auto* type = std::get_if<Type>(&stored); type != nullptr && travels(*type, false)) {
    return {column.name, *type, column.nullable};
  }
  throw Failure(
      kUnstageable,
      fmt::format("column `{}` is {}, which cannot be passed to another process", column.name, to_string(column.type)),
      {}, "cast it to VARCHAR or JSON in a model");
}

Sql staged_value(const Column& from, const Column& to) {
  if (to.type.id != TypeId::Interval) return duck::convert({.from = from, .to = to});
  return sql(
      "CASE WHEN {0} IS NOT NULL THEN CAST(row(year({0}) * 12 + month({0}), day({0}), "
      "(hour({0}) * 60 + minute({0})) * 60000000 + microsecond({0})) AS {1}) END",
      Identifier{from.name}, staged_interval());
}

Sql unstaged_value(const Column& column) {
  const Identifier name{column.name};
  if (column.type.id != TypeId::Interval) return sql("CAST({0} AS {1}) AS {0}", name, column.type);
  return sql("to_months(({0}).months) + to_days(({0}).days) + to_microseconds(({0}).microseconds) AS {0}", name);
}

/// Arrow's null type is read as either of the two.
Type without_null_type(Type type) {
  if (type.id == TypeId::Null) type.id = TypeId::Integer;
  for (auto& field : type.fields) field.type = without_null_type(field.type);
  return type;
}

void expect_columns(const Columns& found, const Columns& named, const std::string& peer) {
  if (column_names(found) != column_names(named)) {
    break_protocol(peer, fmt::format("it named the columns {}, but its file has {}", quoted_list(column_names(named)),
                                     quoted_list(column_names(found))));
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Type& wanted = named[i].type.id == TypeId::Interval ? staged_interval() : named[i].type;
    if (without_null_type(found[i].type) == without_null_type(wanted)) continue;
    break_protocol(peer, fmt::format("it said that `{}` is {}, but its file has {}", named[i].name,
                                     to_string(named[i].type), to_string(found[i].type)));
  }
}

}  // namespace

Message columns_message(const Columns& columns) {
  Message message = Message::array();
  for (const auto& column : columns) {
    message.push_back({{"name", column.name}, {"type", to_string(column.type)}, {"nullable", column.nullable}});
  }
  return message;
}

Columns parse_columns(const Message& message) {
  Columns columns;
  for (const auto& column : message.get<std::vector<Message>>()) {
    columns.push_back({column.at("name").get<std::string>(), parse_type(column.at("type").get<std::string>()),
                       column.value("nullable", true)});
  }
  return columns;
}

Columns staged_columns(const Columns& columns) {
  Columns staged;
  for (const auto& column : columns) staged.push_back(staged_column(column));
  return staged;
}

Message stage_rows(duck::Connection& duck, const Sql& rows, const Columns& columns, const std::filesystem::path& file) {
  std::vector<Sql> values;
  for (const auto& column : columns) {
    values.push_back(sql("{} AS {}", staged_value(column, staged_column(column)), Identifier{column.name}));
  }
  // The file is read once and at once, so time spent on making it small is lost.
  duck.execute(
      sql("COPY (SELECT {} FROM (\n{}\n)) TO {} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)",
          duck::join(values), rows, Literal{file.native()}));
  return {{"columns", columns_message(staged_columns(columns))}, {"files", Message::array({file.string()})}};
}

StagedRows open_staged(duck::Connection& duck, const Message& staged, const std::string& peer) {
  const Columns columns = parse_columns(staged.at("columns"));
  const auto files = staged.at("files").get<std::vector<std::string>>();
  if (columns.empty()) break_protocol(peer, "its rows have no columns");
  if (files.empty()) return {columns, duck::empty_select(columns)};

  const auto scan = [](const std::vector<std::string>& paths) {
    return sql("read_parquet([{}], hive_partitioning = false)", duck::literals(paths));
  };
  // One by one, since DuckDB casts later files to the first one's types.
  for (const auto& file : files) {
    if (!std::filesystem::is_regular_file(file)) break_protocol(peer, fmt::format("there is no file `{}`", file));
    expect_columns(duck.describe(sql("FROM {}", scan({file}))), columns, peer);
  }
  return {columns, sql("SELECT {} FROM {}", duck::join_each(columns, unstaged_value), scan(files))};
}

}  // namespace hw::connect
