#include "connect/change_log/text_values.hpp"

#include <algorithm>
#include <array>

#include "connect/databases/reader.hpp"
#include "connect/databases/values.hpp"
#include "duck/convert.hpp"

namespace hw::connect::change_log {
namespace {

using databases::RemoteColumn;
using duck::Identifier;
using duck::Sql;
using duck::sql;

constexpr std::size_t kBytesForEachQuery = std::size_t{4} << 20U;
constexpr Identifier kPrinted{"(printed)"};

bool is_one_of(const std::string& native, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, native) != names.end();
}

/// The column's `wire` value, or for a DECIMAL its text. Nothing for a type that only the server can parse.
std::optional<Sql> parsed_here(const RemoteColumn& remote) {
  const Identifier text{remote.column.name};
  if (is_one_of(remote.native, {"text", "character varying", "json", "jsonb", "numeric"})) return to_sql(text);
  if (remote.native == "bpchar") return sql("rtrim({}, ' ')", text);
  if (remote.native == "bytea") return sql("unhex({}[3:])", text);
  if (is_one_of(remote.native, {"boolean", "smallint", "integer", "bigint", "real", "double precision", "uuid",
                                "time without time zone"})) {
    return sql("CAST({} AS {})", text, remote.wire);
  }
  if (!is_one_of(remote.native, {"date", "timestamp without time zone", "timestamp with time zone"}))
    return std::nullopt;
  return sql(
      R"(CAST(CASE WHEN ends_with({0}, ' BC') THEN regexp_replace({0}, '^(\S+)(.*) BC$', '\1 (BC)\2') ELSE {0} END AS {1}))",
      text, remote.wire);
}

/// Each of the column's values in `rows`, as `kPrinted` and as the server reads it back.
Sql parsed_there(Server& server, const RemoteColumn& remote, const ReadRequest& request, duck::Connection& duck,
                 const Sql& rows) {
  const Identifier name{remote.column.name};
  RemoteColumn printed = databases::exact_column({TypeId::Varchar});
  printed.column.name = kPrinted.name;
  std::vector<Sql> parts;
  std::vector<Sql> texts;
  std::size_t bytes = 0;
  const auto ask = [&] {
    const Sql from = sql("(SELECT t AS {}, CAST(t AS {}) AS {} FROM unnest(ARRAY[{}]::text[]) t)", kPrinted,
                         Sql::trusted(remote.native), name, duck::join(texts));
    parts.push_back(
        databases::stage_selection(server.session(), {.from = from, .columns = {printed, remote}}, request).rows);
    texts.clear();
    bytes = 0;
  };
  duck.stream(sql("SELECT DISTINCT {0} FROM ({1}) WHERE {0} IS NOT NULL", name, rows), [&](const duck::Row& row) {
    texts.push_back(databases::postgres_literal(row.text(0)));
    bytes += texts.back().text().size();
    if (bytes > kBytesForEachQuery) ask();
  });
  if (!texts.empty() || parts.empty()) ask();
  return duck::join(parts, " UNION ALL ");
}

Sql replacing(const Sql& rows, const std::vector<Sql>& values) {
  return values.empty() ? rows : sql("SELECT * REPLACE ({}) FROM ({})", duck::join(values), rows);
}

}  // namespace

Sql parse_values(Server& server, const LoggedTable& table, const ReadRequest& request, duck::Connection& duck,
                 const Sql& rows, const std::vector<std::size_t>& columns) {
  Sql joined = rows;
  std::array<std::vector<Sql>, 3> passes;
  for (const std::size_t column : columns) {
    const RemoteColumn& remote = table.selection.columns[column];
    const Identifier name{remote.column.name};
    const auto wire = parsed_here(remote);
    if (!wire) {
      joined = sql("SELECT r.* REPLACE (p.{0} AS {0}) FROM ({1}) r LEFT JOIN ({2}) p ON r.{0} = p.{3}", name, joined,
                   parsed_there(server, remote, request, duck, rows), kPrinted);
      continue;
    }
    const Column arrived{remote.column.name, remote.wire.id == TypeId::Decimal ? Type{TypeId::Varchar} : remote.wire};
    Assignment stored = databases::to_stored(remote.column, request.declared);
    stored.from.nullable = stored.to.nullable = true;
    passes[0].push_back(sql("{} AS {}", *wire, name));
    passes[1].push_back(sql("{} AS {}", databases::from_wire(arrived, remote.column.type), name));
    passes[2].push_back(sql("CAST({} AS {}) AS {}", duck::convert(stored), stored.to.type, name));
  }
  for (const auto& pass : passes) joined = replacing(joined, pass);
  return joined;
}

}  // namespace hw::connect::change_log
