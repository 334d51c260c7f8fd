#include "connect/files/encode.hpp"

#include <fmt/core.h>

#include "duck/convert.hpp"
#include "types/storage.hpp"

namespace hw::connect::files {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kUnstorable{"HW0529", "a column cannot be written to a file exactly",
                       "Parquet has no type for some of DuckDB's, and would change their values. Cast the column in "
                       "the model."};

/// To keep their order, DuckDB holds back up to half of the rows. DuckLake keeps none in a write of this size either.
constexpr std::int64_t kMostRowsInOrder = 1'000'000;

Sql unless(const Sql& unfit, const Column& column, std::string_view limit, const Sql& value) {
  return sql("CASE WHEN {} THEN error({} || left(CAST({} AS VARCHAR), 100) || {}) ELSE {} END", unfit,
             Literal{fmt::format("column `{}`: the value '", column.name)}, Identifier{column.name},
             Literal{fmt::format("' would change in Excel, which {}", limit)}, value);
}

/// A cell is a DOUBLE, a boolean or a short text, and a date is a DOUBLE that counts days.
Sql excel_value(const Column& column) {
  Sql value = to_sql(Identifier{column.name});
  const TypeId id = column.type.id;
  if (id == TypeId::Boolean) return value;
  if (id == TypeId::Double || id == TypeId::Float) {
    return unless(sql("NOT isfinite({})", value), column, "has only finite numbers", sql("CAST({} AS DOUBLE)", value));
  }
  if (is_numeric(id)) {
    return unless(sql(R"(length(trim(regexp_replace(CAST({} AS VARCHAR), '\D', '', 'g'), '0')) > 15)", value), column,
                  "keeps 15 digits; cast it to VARCHAR", value);
  }
  if (id == TypeId::Date || id == TypeId::Timestamp) {
    return unless(sql("{0} < DATE '1900-03-01' OR {0} >= DATE '10000-01-01' OR microsecond({0}) % 1000 <> 0", value),
                  column, "keeps the years 1900 to 9999, to the millisecond; cast it to VARCHAR", value);
  }
  const Sql text = sql("CAST({} AS VARCHAR)", value);
  return unless(sql("length({0}) > 32767 OR regexp_matches({0}, {1})", text,
                    Literal{R"([\x00-\x08\x0B-\x1F]|_x[[:xdigit:]]{4}_)"}),
                column, "keeps 32,767 characters and no control characters", text);
}

Sql options_for(const Destination& destination) {
  const std::string& extension = destination.extension();
  const Literal compression{extension.ends_with(".gz") ? "gzip" : "none"};
  switch (destination.format()) {
    case Format::Csv:
      return sql("FORMAT csv, HEADER, DELIMITER {}, COMPRESSION {}",
                 Literal{extension.starts_with(".tsv") ? "\t" : ","}, compression);
    case Format::Json:
      return sql("FORMAT json, ARRAY {}, COMPRESSION {}", extension == ".json" || extension == ".json.gz", compression);
    case Format::Excel:
      return sql("FORMAT xlsx, HEADER true");
    case Format::Parquet:
      break;
  }
  return sql("FORMAT parquet");
}

}  // namespace

Sql storable_rows(const Sql& rows, Columns& columns) {
  Assignments assignments;
  for (auto& column : columns) {
    const auto stored = stored_type(column.type);
    if (const auto* refusal = std::get_if<Unstorable>(&stored)) {
      throw Failure(kUnstorable, fmt::format("`{}` cannot be written to a file: {}", column.name, refusal->reason), {},
                    refusal->help);
    }
    assignments.push_back({column, {column.name, std::get<Type>(stored)}});
    column.type = std::get<Type>(stored);
  }
  return duck::convert_query(rows, assignments);
}

void encode(duck::Connection& duck, const Sql& rows, const Columns& columns, const Destination& destination,
            const std::filesystem::path& file, std::int64_t row_count) {
  Sql query = rows;
  if (destination.format() == Format::Excel) {
    duck.load_extension("excel");
    const auto cell = [](const Column& column) {
      return sql("{} AS {}", excel_value(column), Identifier{column.name});
    };
    query = sql("SELECT {} FROM ({}\n)", duck::join_each(columns, cell), rows);
  }
  const bool keeps_order = row_count <= kMostRowsInOrder || destination.format() == Format::Excel;
  duck.execute(sql("COPY ({}\n) TO {} ({}, PRESERVE_ORDER {})", query, Literal{file.native()}, options_for(destination),
                   keeps_order));
}

}  // namespace hw::connect::files
