#include "lake/erasures.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "lake/bookkeeping_table.hpp"
#include "lake/layout.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kNotErasable{"HW1310", "these values cannot be erased",
                        "`erase` takes a column of a stored table, and values that are exactly of its type. A view has "
                        "no rows of its own, and a list or a struct has no one spelling. Nothing was erased."};

constexpr BookkeepingTable kErasures{
    kErasuresName,
    "table_id VARCHAR, schema_name VARCHAR, table_name VARCHAR, column_name VARCHAR, column_type VARCHAR, "
    "digest VARCHAR, lifted BOOLEAN, run_id VARCHAR, base_snapshot BIGINT, erased_at TIMESTAMPTZ"};

/// An instant's text depends on the session's time zone.
Sql digest_of(const Erasure& erasure, const Sql& value, const Type& type) {
  return sql("sha256({} || CAST({} AS VARCHAR))", Literal{erasure.salt},
             type.id == TypeId::TimestampTz ? sql("epoch_us({})", value) : value);
}

}  // namespace

Erasure make_erasure(Lake& lake, const StoredTable& table, const std::string& column,
                     const std::vector<std::string>& values) {
  const std::string name = table.name.str();
  if (table.is_view || traits_of(table).follows_inputs) {
    throw Failure(kNotErasable, fmt::format("{} {}", name, table.is_view ? "is a view" : "always equals its query"), {},
                  "erase from the table that it reads");
  }
  const Column* found = find_column(table.columns, column);
  if (found == nullptr) {
    const auto names = column_names(table.columns);
    throw Failure(kNotErasable, fmt::format("{} has no column `{}`", name, column), {},
                  did_you_mean(column, names, "it has " + quoted_list(names)));
  }
  if (is_nested(found->type.id)) {
    throw Failure(kNotErasable, fmt::format("`{}` is {}", found->name, to_string(found->type)), {},
                  "erase by another column of the same rows, such as their key");
  }
  // A cast rounds 1.5 to an integer, and cuts a time to its date.
  const Sql typed = sql("TRY_CAST(v AS {})", found->type);
  const Sql wider = found->type.id == TypeId::Date ? sql("TIMESTAMP") : sql("DOUBLE");
  const Sql is_exact = found->type.id == TypeId::Float
                           ? sql("true")
                           : sql("coalesce(TRY_CAST({0} AS {1}) = TRY_CAST(v AS {1}), true)", typed, wider);
  Erasure erasure{table.last ? table.last->table_id : "", table.name, *found, lake.id()};
  const Sql digests = sql("SELECT v, CASE WHEN {} THEN {} END FROM unnest([{}]) t(v)", is_exact,
                          digest_of(erasure, typed, found->type), duck::literals(values));
  for (const auto& row : lake.connection().query(digests).rows) {
    if (row.is_null(1)) {
      throw Failure(
          kNotErasable,
          fmt::format("`{}` is not a value of `{}`, which is {}", row.text(0), found->name, to_string(found->type)), {},
          "write it as `headwater query` shows it");
    }
    erasure.digests.push_back(row.text(1));
  }
  return erasure;
}

void record_erasure(Lake& lake, const Erasure& erasure, const std::string& run_id, bool lifted) {
  std::vector<nlohmann::json> rows;
  rows.reserve(erasure.digests.size());
  for (const auto& digest : erasure.digests) {
    rows.push_back({{"table_id", erasure.table_id},
                    {"schema_name", erasure.table.schema},
                    {"table_name", erasure.table.table},
                    {"column_name", erasure.column.name},
                    {"column_type", to_string(erasure.column.type)},
                    {"digest", digest},
                    {"lifted", lifted},
                    {"run_id", run_id},
                    {"base_snapshot", lake.base_snapshot()},
                    {"erased_at", format_instant(now())}});
  }
  record_rows(lake, kErasures, rows);
}

std::vector<Erasure> read_erasures(Lake& lake) {
  const Sql query =
      sql("SELECT table_id, schema_name, table_name, column_name, column_type, string_agg(digest, ',') FROM (FROM {} "
          "QUALIFY NOT arg_max(lifted, base_snapshot) OVER (PARTITION BY table_id, column_name, digest)) GROUP BY ALL",
          lake.bookkeeping(kErasures.name));
  std::vector<Erasure> erasures;
  for (const auto& row : lake.connection().query(query).rows) {
    erasures.push_back({row.text(0),
                        {row.text(1), row.text(2)},
                        {row.text(3), parse_type(row.text(4))},
                        lake.id(),
                        split(row.text(5), ',')});
  }
  return erasures;
}

Sql is_erased(const Erasure& erasure, const Column& column) {
  const duck::Identifier name{column.name};
  const Sql as_then = sql("TRY_CAST({} AS {})", name, erasure.column.type);
  return sql("coalesce(TRY_CAST({} AS {}) = {} AND {} IN (SELECT unnest(string_split({}, ','))), false)", as_then,
             column.type, name, digest_of(erasure, as_then, erasure.column.type), Literal{join(erasure.digests, ",")});
}

}  // namespace hw::lake
