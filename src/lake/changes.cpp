#include "lake/changes.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "lake/row_checks.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

/// An earlier version's column in today's type. A value that has no such form matches none of today's.
Sql as_today(const Column& column) { return sql("TRY_CAST({0} AS {1}) AS {0}", Identifier{column.name}, column.type); }

bool has_all(const Columns& columns, const Columns& wanted) {
  return std::ranges::all_of(wanted,
                             [&](const Column& column) { return find_column(columns, column.name) != nullptr; });
}

}  // namespace

Changes::Changes(const Lake& lake, duck::Connection& duck, TableVersion version)
    : lake_(lake), duck_(duck), version_(std::move(version)), columns_(duck.describe(all_rows())) {}

Changes::~Changes() {
  try {
    for (const auto& name : temporary_tables_) duck_.execute(sql("DROP TABLE temp.main.{}", Identifier{name}));
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): they end with the connection too
  }
}

Sql Changes::rows_at(const TableVersion& version) const {
  return sql("SELECT * FROM {}", lake_.table_at(version.table, version.snapshot));
}

Sql Changes::all_rows() const { return rows_at(version_); }

std::int64_t Changes::count(const Sql& query) { return duck_.integer(sql("SELECT count(*) FROM ({})", query)); }

Sql Changes::keep(const Sql& query) {
  const std::string name = "changes_" + random_id();
  duck_.execute(sql("CREATE TEMP TABLE {} AS {}", Identifier{name}, query));
  temporary_tables_.push_back(name);
  return sql("SELECT * FROM temp.main.{}", Identifier{name});
}

std::optional<Changes::Feed> Changes::read_feed(const TableVersion& base) {
  // The feed is of one table, and forgets what happened in snapshots that have expired.
  const duck::Table unbroken = duck_.query(sql(
      "SELECT (SELECT count(*) FROM {0} WHERE snapshot_id BETWEEN {3} AND {4}) = {4} - {3} + 1 AND "
      "(SELECT count(*) FROM {1} t JOIN {2} s USING (schema_id) WHERE t.table_name = {6} AND s.schema_name = {5} AND "
      "t.begin_snapshot <= {3} AND coalesce(t.end_snapshot > {4}, true)) = 1",
      lake_.metadata("ducklake_snapshot"), lake_.metadata("ducklake_table"), lake_.metadata("ducklake_schema"),
      base.snapshot, version_.snapshot, Literal{version_.table.schema}, Literal{version_.table.table}));
  if (!unbroken.rows.at(0).boolean(0) || base.table != version_.table ||
      !same_shape(duck_.describe(rows_at(base)), columns_)) {
    return std::nullopt;
  }
  const Sql span =
      sql("{}, {}, {}, CAST({} AS BIGINT), CAST({} AS BIGINT)", Literal{lake_.catalog()},
          Literal{version_.table.schema}, Literal{version_.table.table}, base.snapshot + 1, version_.snapshot);
  Feed feed{sql("SELECT * FROM ducklake_table_insertions({})", span),
            keep(sql("SELECT * FROM ducklake_table_deletions({})", span))};
  const std::int64_t deleted = count(*feed.deleted);
  if (deleted == 0) feed.deleted.reset();
  // Rewriting a table's files, as compaction does, can leave a feed that does not add up.
  if (count(rows_at(base)) + count(feed.inserted) - deleted != count(all_rows())) return std::nullopt;
  return feed;
}

const std::optional<Changes::Feed>& Changes::feed_since(const std::vector<TableVersion>& bases) {
  if (!feed_read_ && bases.size() == 1) feed_ = read_feed(bases.front());
  feed_read_ = true;
  return feed_;
}

Sql Changes::net_insertions(const Feed& feed) {
  return feed.deleted ? keep(sql("{} EXCEPT ALL {}", feed.inserted, *feed.deleted)) : feed.inserted;
}

Sql Changes::added_rows(const std::vector<TableVersion>& bases) {
  if (const auto& feed = feed_since(bases)) return net_insertions(*feed);
  Columns shared = columns_;
  for (const auto& base : bases) {
    const Columns earlier = duck_.describe(rows_at(base));
    std::erase_if(shared, [&](const Column& column) { return find_column(earlier, column.name) == nullptr; });
  }
  if (bases.empty() || shared.empty()) return all_rows();

  // The nth copy of a row is new where no base has n of them.
  const Sql names = duck::identifiers(column_names(shared));
  const std::string copy = "copy_" + random_id();
  const Sql copies = duck::join_each(
      bases,
      [&](const TableVersion& base) {
        return sql("SELECT {0}, count(*) AS {1} FROM (SELECT {2} FROM ({3})) GROUP BY {0}", names, Identifier{copy},
                   duck::join_each(shared, as_today), rows_at(base));
      },
      " UNION ALL ");
  // Copies can differ in a column that is not shared, and then the later ones are the new ones.
  const Sql order = shared.size() == columns_.size() ? Sql() : sql(" ORDER BY rowid");
  return keep(
      sql("SELECT * EXCLUDE ({0}) FROM (SELECT *, row_number() OVER (PARTITION BY {1}{2}) AS {0} FROM {3}) a "
          "ANTI JOIN ({4}) b ON {5} AND a.{0} <= b.{0}",
          Identifier{copy}, names, order, lake_.table_at(version_.table, version_.snapshot), copies,
          same_values(column_names(shared), "a", "b")));
}

Sql Changes::changed_rows(const std::vector<TableVersion>& bases) {
  if (const auto& feed = feed_since(bases)) return net_insertions(*feed);
  const auto alike = [&](const TableVersion& base) { return same_shape(duck_.describe(rows_at(base)), columns_); };
  if (bases.empty() || !std::ranges::all_of(bases, alike)) return all_rows();
  const Sql unchanged =
      duck::join_each(bases, [&](const TableVersion& base) { return rows_at(base); }, " INTERSECT ALL ");
  return keep(sql("{} EXCEPT ALL ({})", all_rows(), unchanged));
}

std::optional<Sql> Changes::removed_keys(const std::vector<TableVersion>& bases, const Columns& key) {
  std::vector<Sql> earlier;
  if (const auto& feed = feed_since(bases)) {
    if (!feed->deleted) return std::nullopt;
    const Sql names = duck::identifiers(column_names(key));
    // A row that came and went is on both sides of the feed, so its key counts only once the rows have cancelled out.
    earlier.push_back(keep(sql("SELECT {0} FROM ({1} EXCEPT ALL {2}) EXCEPT SELECT {0} FROM ({2} EXCEPT ALL {1})",
                               names, *feed->deleted, feed->inserted)));
    if (count(earlier.front()) == 0) return std::nullopt;
  } else {
    for (const auto& base : bases) {
      if (!has_all(duck_.describe(rows_at(base)), key)) continue;
      earlier.push_back(sql("SELECT {} FROM ({})", duck::join_each(key, as_today), rows_at(base)));
    }
    if (earlier.empty()) return std::nullopt;
  }
  const Sql removed =
      keep(sql("SELECT DISTINCT * FROM ({}) a ANTI JOIN ({}) b ON {}", duck::join(earlier, " UNION ALL "), all_rows(),
               same_values(column_names(key), "a", "b")));
  return count(removed) == 0 ? std::nullopt : std::optional(removed);
}

}  // namespace hw::lake
