#include <fmt/core.h>

#include "lake/row_checks.hpp"
#include "lake/strategies.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kNullCursor{"HW0411", "a row has no cursor value",
                       "A cursor tells new rows from stored ones, so a row with NULL there would be left out of every "
                       "run. Give it a value with COALESCE, or filter it out on purpose. Nothing was written."};

/// A table's cursor, as of the start of a write.
class Cursor {
 public:
  Cursor(Lake& lake, const WriteRequest& request, const std::optional<std::string>& name, Duration overlap)
      : lake_(lake), column_(name ? find_column(request.columns, *name) : nullptr) {
    if (column_ == nullptr || !request.continues()) return;
    floor_ = cursor_floor(lake.connection(), lake.table(request.name), *column_, overlap);
  }

  [[nodiscard]] bool has_floor() const { return floor_.has_value(); }
  [[nodiscard]] Sql name() const { return duck::to_sql(Identifier{column_->name}); }
  [[nodiscard]] Sql is_recent() const {
    return sql("{} >= CAST({} AS {})", name(), duck::Literal{*floor_}, column_->type);
  }

  /// The rows that the write looks at.
  [[nodiscard]] StagedRows stage(const Sql& rows) const {
    StagedRows staged(lake_.connection(),
                      floor_ ? sql("FROM ({}\n) WHERE {} OR {} IS NULL", rows, is_recent(), name()) : rows);
    refuse_nulls(staged.table());
    return staged;
  }

  void refuse_nulls(const Sql& table) const {
    if (column_ == nullptr) return;
    refuse_rows(lake_.connection(), sql("FROM {} WHERE {} IS NULL", table, name()),
                error(kNullCursor, fmt::format("the cursor `{}` is NULL in {{}}", column_->name), {},
                      "give them a value with COALESCE, or filter them out"));
  }

 private:
  Lake& lake_;
  const Column* column_;
  std::optional<std::string> floor_;
};

/// The new rows less the stored ones, as multisets. A stored row has NULL in a column that was added after it, so
/// what is left over on both sides is then paired off by the columns that the table has always had.
Sql unstored_rows(const WriteRequest& request, const Sql& fresh, const Sql& stored) {
  const Sql all = duck::identifiers(request.provided);
  Sql exact = sql("SELECT {0} FROM {1} EXCEPT ALL SELECT {0} FROM {2}", all, fresh, stored);
  if (!request.stored->last) return exact;
  const auto added = without(request.provided, request.stored->last->founding_columns);
  const auto founding = without(request.provided, added);
  if (added.empty() || founding.empty()) return exact;
  const Sql lacks_one =
      duck::join_each(added, [](const auto& name) { return sql("{} IS NULL", Identifier{name}); }, " OR ");
  const Sql numbered = sql("SELECT *, row_number() OVER (PARTITION BY {}) AS \"(n)\"", duck::identifiers(founding));
  return sql(
      "SELECT {0} FROM ({1} FROM ({2})) n ANTI JOIN ({1} FROM (SELECT {0} FROM {3} EXCEPT ALL SELECT {0} FROM {4}) "
      "WHERE {5}) s "
      "ON {6} AND n.\"(n)\" = s.\"(n)\"",
      all, numbered, exact, stored, fresh, lacks_one, same_values(founding, "n", "s"));
}

}  // namespace

std::optional<std::string> cursor_floor(duck::Connection& connection, const Sql& table, const Column& cursor,
                                        Duration overlap) {
  Sql floor = sql("max({})", Identifier{cursor.name});
  // In seconds, so that a day is 24 hours whatever the clocks did. TIMESTAMP_NS is cut down to microseconds.
  if (overlap.count() > 0) floor = sql("CAST({} - to_seconds({}) AS {})", floor, overlap.count(), cursor.type);
  return connection.query(sql("SELECT CAST({} AS VARCHAR) FROM {}", floor, table)).rows[0].values[0];
}

std::int64_t append_rows(Lake& lake, const WriteRequest& request, const project::strategy::Append& append) {
  const Cursor cursor(lake, request, append.cursor, append.overlap);
  const Sql table = lake.table(request.name);
  if (append.key.empty() && !cursor.has_floor()) {
    const std::int64_t added = insert_rows(lake, request.name, request.rows);
    cursor.refuse_nulls(table);
    return added;
  }
  StagedRows fresh = cursor.stage(request.rows);
  const Sql stored = cursor.has_floor() ? sql("(FROM {} WHERE {})", table, cursor.is_recent()) : table;
  Sql wanted;
  if (append.key.empty()) {
    wanted = unstored_rows(request, fresh.table(), stored);
  } else {
    refuse_repeated_keys(lake.connection(), fresh.table(), append.key, "make the key unique in the query");
    // A row past the highest stored cursor is new whatever its key.
    const Sql is_old =
        cursor.has_floor() ? sql("n.{0} <= (SELECT max({0}) FROM {1})", cursor.name(), stored) : sql("true");
    wanted = sql("FROM {} n WHERE NOT ({} AND EXISTS (FROM {} s WHERE {}))", fresh.table(), is_old, stored,
                 same_values(append.key, "n", "s"));
  }
  const std::int64_t added = fresh.count() == 0 ? 0 : insert_rows(lake, request.name, wanted);
  fresh.drop();
  return added;
}

std::int64_t merge_rows(Lake& lake, const WriteRequest& request, const project::strategy::Merge& merge) {
  StagedRows staged = Cursor(lake, request, merge.cursor, merge.overlap).stage(request.rows);
  std::optional<StagedRows> latest;
  Sql is_newer = sql("true");
  std::string help = "make the key unique in the query, or add `latest_by=COLUMN` to keep the latest row";
  if (merge.latest_by) {
    const Identifier order{*merge.latest_by};
    // Staged, since MERGE reads the wrong columns of its target when its source is a SELECT DISTINCT.
    latest.emplace(
        lake.connection(),
        sql("SELECT DISTINCT * FROM {} QUALIFY rank() OVER (PARTITION BY {} ORDER BY {} DESC NULLS LAST) = 1",
            staged.table(), duck::identifiers(merge.key), order));
    is_newer = sql("(s.{0} IS NULL OR n.{0} >= s.{0})", order);
    help = fmt::format("these rows differ but tie on `{}`, so `latest_by` cannot pick one", *merge.latest_by);
  }
  const Sql& fresh = latest ? latest->table() : staged.table();
  refuse_repeated_keys(lake.connection(), fresh, merge.key, help);

  std::int64_t written = 0;
  if (!request.continues()) {
    written = insert_rows(lake, request.name, sql("FROM {}", fresh));
  } else if (staged.count() > 0) {
    const auto values = without(request.provided, merge.key);
    const auto of_new_row = [](const std::string& name) { return sql("n.{}", Identifier{name}); };
    const auto assign = [](const std::string& name) { return sql("{0} = n.{0}", Identifier{name}); };
    const Sql update = values.empty() ? Sql()
                                      : sql("WHEN MATCHED AND {} AND NOT {} THEN UPDATE SET {}", is_newer,
                                            same_values(values, "n", "s"), duck::join_each(values, assign));
    written = lake.connection().integer(
        sql("MERGE INTO {} s USING {} n ON {} {} WHEN NOT MATCHED THEN INSERT ({}) VALUES ({})",
            lake.table(request.name), fresh, same_values(merge.key, "n", "s"), update,
            duck::identifiers(request.provided), duck::join_each(request.provided, of_new_row)));
  }
  if (latest) latest->drop();
  staged.drop();
  return written;
}

}  // namespace hw::lake
