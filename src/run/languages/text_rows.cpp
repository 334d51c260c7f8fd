#include "run/languages/text_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "duck/convert.hpp"
#include "run/languages/script.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

Sql iso_text(const Sql& timestamp) {
  return sql("replace(replace(CAST({} AS VARCHAR), ' ', 'T'), 'T(BC)T', ' (BC) ')", timestamp);
}

Type entries_of(const Type& map) {
  return list_type(
      {.id = TypeId::Struct, .fields = {{"key", map.fields.at(0).type}, {"value", map.fields.at(1).type}}});
}

/// A list or a struct, with `change` applied to each of its parts.
Sql with_each_part(const Sql& value, const Type& type, Sql (*change)(const Sql&, const Type&)) {
  if (type.id != TypeId::Struct) {
    return sql("list_transform({}, lambda part: {})", value, change(sql("part"), type.fields.at(0).type));
  }
  std::vector<Sql> members;
  for (const auto& [name, inner] : type.fields) {
    members.push_back(
        sql("{} := {}", Identifier{name}, change(sql("struct_extract_at({}, {})", value, members.size() + 1), inner)));
  }
  return sql("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value, duck::join(members));
}

/// The type that `as_script_text` gives, or with `keeps_maps`, that of `with_maps`.
Type text_type(Type type, bool keeps_maps) {
  if (!is_nested(type.id)) return {TypeId::Varchar};
  if (type.id == TypeId::Map && !keeps_maps) type = entries_of(type);
  for (auto& field : type.fields) field.type = text_type(field.type, keeps_maps);
  return type;
}

Sql with_maps(const Sql& value, const Type& type) {
  if (type.id == TypeId::Map) return sql("map_from_entries({})", with_maps(value, entries_of(type)));
  return is_nested(type.id) ? with_each_part(value, type, with_maps) : value;
}

Sql parsed_value(const Column& column, CastMode mode) {
  const Sql text = to_sql(Identifier{column.name});
  Sql checked = duck::convert(
      {.from = {column.name, text_type(column.type, true)}, .to = {column.name, column.type}, .mode = mode});
  if (!is_numeric(column.type.id) && !is_timestamp(column.type.id) && column.type.id != TypeId::Date) return checked;
  // Text that prints back as it was is exact, and that is quicker to see.
  const Sql value = sql("TRY_CAST({} AS {})", text, column.type);
  return sql("CASE WHEN {} = {} THEN {} ELSE {} END", as_script_text(value, column.type), text, value, checked);
}

}  // namespace

Sql as_script_text(const Sql& value, const Type& type) {
  if (type.id == TypeId::Map) return as_script_text(sql("map_entries({})", value), entries_of(type));
  if (is_nested(type.id)) return with_each_part(value, type, as_script_text);
  if (type.id == TypeId::TimestampTz) {
    return sql("CASE WHEN isfinite({0}) THEN {1} || '+00:00' ELSE CAST({0} AS VARCHAR) END", value,
               iso_text(sql("make_timestamp(epoch_us({}))", value)));
  }
  return is_timestamp(type.id) ? iso_text(value) : sql("CAST({} AS VARCHAR)", value);
}

std::map<std::string, std::string> window_bounds(const JobContext& context, const project::Variables& window) {
  const std::string zone = window_timezone(context.project.nodes.at(context.node));
  std::map<std::string, std::string> bounds;
  for (const auto& [name, instant] : window) {
    const Sql local = sql("timezone({}, {})", Literal{zone}, instant);
    const duck::Row row =
        context.duck.query(sql("SELECT {}, (epoch_us({}) - epoch_us({})) // 60000000", iso_text(local), local, instant))
            .rows.at(0);
    const auto minutes = std::abs(row.integer(1));
    bounds[name] =
        fmt::format("{}{}{:02}:{:02}", row.text(0), row.integer(1) < 0 ? '-' : '+', minutes / 60, minutes % 60);
  }
  return bounds;
}

connect::StagedRows parse_text_rows(const JobContext& context, const TextRows& text) {
  const project::Node& node = context.project.nodes.at(context.node);
  const Columns columns = connect::staged_columns(text.columns);
  if (std::filesystem::file_size(text.file) == 0) return {columns, duck::empty_select(columns)};

  std::vector<Sql> fields;
  std::vector<Sql> named;
  std::vector<Sql> values;
  for (const auto& column : columns) {
    const TypeId id = column.type.id;
    const bool is_checked =
        text.has_checked_numbers && (id == TypeId::Boolean || (is_numeric(id) && id != TypeId::Decimal));
    Sql field = sql("c{}", fields.size());
    fields.push_back(sql("{}: {}", field, Literal{is_checked ? to_string(column.type) : "VARCHAR"}));
    if (is_nested(id)) {
      field = with_maps(sql("CAST(CAST({} AS JSON) AS {})", field, text_type(column.type, false)), column.type);
    }
    const Identifier name{column.name};
    named.push_back(sql("{} AS {}", field, name));
    values.push_back(sql("{} AS {}",
                         is_checked ? to_sql(name) : parsed_value(column, std::max(node.write.cast, CastMode::Assign)),
                         name));
  }
  constexpr std::size_t kUsualLine = std::size_t{2} << 20U;
  const std::size_t longest = std::max(text.longest_line + 16, kUsualLine);
  const Sql rows = sql(
      "SELECT {0} FROM (SELECT {1} FROM read_csv({2}, auto_detect = false, header = false, delim = ',', quote = '\"', "
      "escape = '\"', new_line = '\\n', allow_quoted_nulls = false, hive_partitioning = false, max_line_size = {3}, "
      "buffer_size = {4}, columns = {5}))",
      duck::join(values), duck::join(named), Literal{connect::csv::literal_pattern(text.file)}, longest, 4 * longest,
      Sql::trusted("{" + duck::join(fields).text() + ", ending: 'VARCHAR'}"));

  const std::string file = context.attempt.staging / "rows.parquet";
  const auto as_declared = [](const Column& column) {
    return sql("CAST({0} AS {1}) AS {0}", Identifier{column.name}, column.type);
  };
  try {
    // Parsed here and once, beside the writer.
    context.duck.execute(sql("COPY ({}) TO {} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)",
                             rows, Literal{file}));
    std::filesystem::remove(text.file);
    return {columns, sql("SELECT {} FROM read_parquet({}, hive_partitioning = false)",
                         duck::join_each(columns, as_declared), Literal{connect::csv::literal_pattern(file)})};
  } catch (const duck::QueryFailure& failure) {
    const std::string& said = failure.error.message;
    if (said.find("Invalid unicode") != std::string::npos) {
      throw Failure(kWrongColumns, "the model gave text that is not UTF-8", node.span, "convert it with `iconv`");
    }
    const project::Contract& contract = node.write.contract.value();
    for (std::size_t i = 0; i < contract.columns.size(); ++i) {
      if (said.find(fmt::format("column `{}`:", contract.columns[i].name)) == std::string::npos) continue;
      throw Failure(kWrongColumns, said, contract.spans.at(i));
    }
    throw;
  }
}

}  // namespace hw::run
