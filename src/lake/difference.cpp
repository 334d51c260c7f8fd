#include "lake/difference.hpp"

#include <algorithm>

#include "lake/row_checks.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

bool holds(const Type& type, std::initializer_list<TypeId> ids) {
  return std::ranges::find(ids, type.id) != ids.end() ||
         std::ranges::any_of(type.fields, [&](const Field& field) { return holds(field.type, ids); });
}

bool is_floating(const Column& column) { return column.type.id == TypeId::Double || column.type.id == TypeId::Float; }

/// What two rows of `table` must agree in to be the same.
std::vector<Sql> identity_of(const Columns& columns, duck::Pattern table = "t") {
  std::vector<Sql> parts;
  for (const Column& column : columns) {
    const Sql value = sql("{}.{}", sql(table), Identifier{column.name});
    parts.push_back(value);
    if (is_floating(column)) {
      parts.push_back(sql("({0} = 0 AND signbit({0}))", value));
    } else if (holds(column.type, {TypeId::Double, TypeId::Float, TypeId::Interval, TypeId::TimeTz})) {
      parts.push_back(sql("CAST({} AS VARCHAR)", value));
    }
  }
  return parts;
}

/// `"a", "b", `, to stand before another item.
Sql leading(const Columns& columns) {
  return duck::join_each(columns, [](const Column& column) { return sql("{}, ", Identifier{column.name}); }, "");
}

Sql grouped(const Sql& both, const Columns& columns, const Sql& also) {
  return sql("SELECT {0}CAST(sum(t.{1}) AS BIGINT) AS {1}{2} FROM ({3}) t GROUP BY {4} HAVING sum(t.{1}) <> 0",
             leading(columns), kSurplus, also, both, columns.empty() ? sql("()") : duck::join(identity_of(columns)));
}

/// Constant bounds on the rows' numbers and times, so that a DELETE opens only the files that hold them. For rows that
/// are spread over the table, they would only have those columns read.
Sql bounds_of(duck::Connection& connection, const Sql& rows, Columns columns) {
  constexpr int kRowsOfGroup = 122'880;
  const Sql is_spread =
      sql("SELECT CAST(max(rowid) - min(rowid) > max(rowid) / 2 AND count(DISTINCT rowid // {0}) > max(rowid) / {0} / "
          "4 AS INTEGER) FROM ({1})",
          kRowsOfGroup, rows);
  if (connection.integer(is_spread) != 0) return sql("true");
  std::erase_if(columns, [](const Column& column) {
    return !is_integer(column.type.id) && !is_timestamp(column.type.id) && column.type.id != TypeId::Date;
  });
  std::vector<Sql> conditions{sql("true")};
  if (columns.empty()) return conditions[0];
  const Sql extremes = duck::join_each(columns, [](const Column& column) {
    return sql("count({0}) = count(*), CAST(min({0}) AS VARCHAR), CAST(max({0}) AS VARCHAR)", Identifier{column.name});
  });
  const duck::Row row = connection.query(sql("SELECT {} FROM ({})", extremes, rows)).rows.at(0);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!row.boolean(3 * i)) continue;
    conditions.push_back(sql("{0} >= CAST({1} AS {3}) AND {0} <= CAST({2} AS {3})", Identifier{columns[i].name},
                             Literal{row.text(3 * i + 1)}, Literal{row.text(3 * i + 2)}, columns[i].type));
  }
  return duck::join(conditions, " AND ");
}

}  // namespace

bool can_compare(const Columns& columns) {
  return std::ranges::none_of(columns, [](const Column& column) { return holds(column.type, {TypeId::Variant}); });
}

bool can_edit(const StoredTable& table, const Columns& columns) {
  return !table.is_view && table.last && table.last->layout.empty() && same_shape(table.columns, columns) &&
         std::ranges::equal(table.columns, columns, {}, &Column::nullable, &Column::nullable) && can_compare(columns) &&
         find_column(columns, "rowid") == nullptr;
}

Sql difference(const Sql& before, const Sql& after, const Columns& columns) {
  return grouped(sql("SELECT {0}-1 AS {1} FROM ({2}\n) UNION ALL SELECT {0}1 FROM ({3}\n)", leading(columns), kSurplus,
                     before, after),
                 columns, {});
}

Sql difference_beyond_rounding(const Sql& before, const Sql& after, const Columns& columns) {
  Sql copies = sql("SELECT {0}CAST(sign({1}) AS BIGINT) AS {1} FROM (SELECT *, unnest(range(abs({1}))) FROM ({2}))",
                   leading(columns), kSurplus, difference(before, after, columns));
  std::vector<std::string> exact;
  std::vector<std::string> floating;
  std::vector<Sql> close;
  for (const Column& column : columns) {
    (is_floating(column) ? floating : exact).push_back(column.name);
    if (!is_floating(column)) continue;
    close.push_back(
        sql("(a.{0} IS NOT DISTINCT FROM b.{0} OR (isfinite(a.{0} - b.{0}) AND "
            "abs(a.{0} - b.{0}) <= {1} * greatest(abs(a.{0}), abs(b.{0}))))",
            Identifier{column.name}, column.type.id == TypeId::Double ? sql("1e-9") : sql("1e-5")));
  }
  if (floating.empty()) return copies;
  const Sql same = same_values(exact, "a", "b");
  exact.emplace_back(kSurplus.name);
  return sql(
      "WITH \"(ranked)\" AS MATERIALIZED (SELECT *, row_number() OVER (PARTITION BY {1} ORDER BY {2}) AS \"(rank)\" "
      "FROM ({3})) "
      "SELECT {0}{4} FROM \"(ranked)\" a ANTI JOIN \"(ranked)\" b "
      "ON a.{4} = -b.{4} AND a.\"(rank)\" = b.\"(rank)\" AND {5} AND {6}",
      leading(columns), duck::identifiers(exact), duck::identifiers(floating), copies, kSurplus, same,
      duck::join(close, " AND "));
}

Edit least_edit(duck::Connection& connection, const Sql& name, const Sql& stored, const Sql& fresh,
                const Columns& columns) {
  const Sql both = sql("SELECT {0}-1 AS {1}, rowid FROM ({2}\n) UNION ALL SELECT {0}1, NULL FROM ({3}\n)",
                       leading(columns), kSurplus, stored, fresh);
  connection.execute(sql("CREATE TEMP TABLE {} AS {}", name, grouped(both, columns, sql(", max(t.rowid) AS rowid"))));
  const Sql names = duck::identifiers(column_names(columns));
  Edit edit{sql("SELECT {}, rowid FROM {} WHERE {} = -1", names, name, kSurplus),
            sql("SELECT {0} FROM (SELECT {0}, unnest(range({2})) FROM {1} WHERE {2} > 0)", names, name, kSurplus)};
  // Listing every row's copies would slow the usual case, in which none has to lose more than one.
  if (connection.integer(sql("SELECT count(*) FROM {} WHERE {} < -1", name, kSurplus)) == 0) return edit;
  std::vector<Sql> same;
  const auto theirs = identity_of(columns, "d");
  for (const Sql& own : identity_of(columns))
    same.push_back(sql("{} IS NOT DISTINCT FROM {}", own, theirs[same.size()]));
  edit.removed = sql(
      "{0} UNION ALL SELECT {1}, t.rowid FROM ({2}\n) t JOIN (FROM {3} WHERE {4} < -1) d ON {5} "
      "QUALIFY row_number() OVER (PARTITION BY d.rowid ORDER BY t.rowid DESC) <= -d.{4}",
      edit.removed, duck::join_each(columns, [](const Column& column) { return sql("t.{}", Identifier{column.name}); }),
      stored, name, kSurplus, duck::join(same, " AND "));
  return edit;
}

Change apply_edit(Lake& lake, const RelationName& table, const Columns& columns, const Edit& edit) {
  duck::Connection& connection = lake.connection();
  const auto count = [&](const Sql& rows) { return connection.integer(sql("SELECT count(*) FROM ({})", rows)); };
  Change change;
  if (const std::int64_t expected = count(edit.removed); expected > 0) {
    change.deleted =
        connection.integer(sql("DELETE FROM {} WHERE {} AND rowid IN (SELECT rowid FROM ({}))", lake.table(table),
                               bounds_of(connection, edit.removed, columns), edit.removed));
    if (change.deleted != expected) throw std::runtime_error(table.str() + " was changed while its rows were compared");
  }
  if (count(edit.added) > 0) change.written = insert_rows(lake, table, edit.added);
  return change;
}

Edited edit_table(Lake& lake, const StoredTable& table, const Edit& edit) {
  Change change;
  const WriteOutcome outcome = change_table(lake, {table.name, table.columns, Onto{table}}, {},
                                            [&] { return change = apply_edit(lake, table.name, table.columns, edit); });
  return {outcome, change.deleted};
}

}  // namespace hw::lake
