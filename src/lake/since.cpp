#include "lake/since.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/difference.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

/// A changed row costs several times what an unchanged one does in a full build. An update counts twice.
constexpr double kLargestShare = 0.15;
constexpr int kSampleOneIn = 256;

bool is_too_many(std::int64_t changed, std::int64_t total) {
  return changed > kFewRows && static_cast<double>(changed) > kLargestShare * static_cast<double>(total);
}

Untold too_many(const RelationName& name) {
  return {fmt::format("too much of {} changed for a slice to be quicker", name.str())};
}

}  // namespace

Since::Since(const Lake& lake, duck::Connection& connection, SnapshotId base)
    : lake_(lake),
      connection_(connection),
      base_(base),
      now_(connection.integer(sql("FROM ducklake_current_snapshot({})", Literal{lake.catalog()}))) {}

Sql Since::living(std::string_view kind, const RelationName& name) const {
  const std::string word(kind);
  return sql(
      "{0} t SEMI JOIN {1} s ON s.schema_id = t.schema_id AND lower(s.schema_name) = lower({2}) "
      "WHERE lower(t.{3}) = lower({4}) AND t.begin_snapshot <= {5} AND coalesce(t.end_snapshot > {5}, true)",
      lake_.metadata("ducklake_" + word), lake_.metadata("ducklake_schema"), Literal{name.schema},
      Identifier{word + "_name"}, Literal{name.table}, now_);
}

std::optional<std::variant<Sql, Untold>> Since::view(const RelationName& name) {
  const auto found =
      connection_.query(sql("SELECT t.sql, t.begin_snapshot, t.column_aliases FROM {}", living("view", name)));
  if (found.rows.empty()) return std::nullopt;
  const duck::Row& row = found.rows[0];
  if (row.integer(1) > base_) return Untold{fmt::format("the view {} changed", name.str())};
  const Sql query = Sql::trusted(row.text(0));
  return row.text(2).empty() ? query : sql("FROM ({}\n) AS aliased({})", query, Sql::trusted(row.text(2)));
}

std::int64_t Since::count(const Sql& rows) { return connection_.integer(sql("SELECT count(*) FROM {}", rows)); }

TableChanges Since::stage(const Sql& rows) {
  const Sql table = sql("temp.main.{}", Identifier{"changes_" + random_id()});
  if (connection_.integer(sql("CREATE TEMP TABLE {} AS {}", table, rows)) == 0) return Unchanged{};
  return ChangedRows{table};
}

TableChanges Since::compare_snapshots(const RelationName& name, const Columns& columns, bool gives_up) {
  const Sql before = sql("FROM {}", lake_.table_at(name, base_));
  const Sql after = sql("FROM {}", lake_.table(name));
  const bool existed =
      count(sql("{0} t JOIN {1} s USING (schema_id) WHERE lower(s.schema_name) = lower({2}) AND lower(t.table_name) = "
                "lower({3}) AND t.begin_snapshot <= {4} AND coalesce(t.end_snapshot > {4}, true)",
                lake_.metadata("ducklake_table"), lake_.metadata("ducklake_schema"), Literal{name.schema},
                Literal{name.table}, base_)) > 0;
  const Columns earlier = existed ? connection_.describe(before) : Columns();
  const auto had_it = [&](const Column& column) {
    const Column* old = find_column(earlier, column.name);
    return old != nullptr && old->type == column.type;
  };
  if (!existed || !std::ranges::all_of(columns, had_it))
    return Untold{fmt::format("the columns of {} changed", name.str())};

  const std::int64_t total = gives_up && !columns.empty() ? count(lake_.table(name)) : 0;
  if (total > kFewRows) {
    const Sql sampled = sql("WHERE hash({}) % {} = 0", duck::identifiers(column_names(columns)), kSampleOneIn);
    const Sql sample = difference(sql("{} {}", before, sampled), sql("{} {}", after, sampled), columns);
    if (is_too_many(count(sql("({})", sample)) * kSampleOneIn, total)) return too_many(name);
  }
  return stage(difference(before, after, columns));
}

TableChanges Since::changes(const RelationName& name, const Columns& columns, bool gives_up, const KnownEdit* known) {
  const auto table = connection_.query(sql("SELECT t.table_id, t.begin_snapshot FROM {}", living("table", name)));
  if (table.rows.empty()) return Untold{fmt::format("{} is not a table of this lake", name.str())};
  const std::int64_t id = table.rows[0].integer(0);
  const auto log =
      connection_.query(sql("SELECT changes_made FROM {} WHERE snapshot_id BETWEEN {} AND {} ORDER BY snapshot_id",
                            lake_.metadata("ducklake_snapshot_changes"), base_, now_));
  // What happened in a snapshot is forgotten when it expires.
  bool has_feed = std::ssize(log.rows) == now_ - base_ + 1 && table.rows[0].integer(1) <= base_;
  bool was_written = !has_feed;
  for (std::size_t i = 1; i < log.rows.size(); ++i) {
    for (const auto& change : split(log.rows[i].text(0), ',')) {
      const auto parts = split(change, ':');
      if (parts.size() != 2 || parse_integer(parts[1]) != id) continue;
      if (contains_name({"merge_adjacent", "rewrite_delete", "compacted_table"}, parts[0])) continue;
      was_written = true;
      if (known != nullptr && known->snapshot != base_ + static_cast<SnapshotId>(i)) known = nullptr;
      // A column that is dropped and added again changes every row, and the feed shows none.
      if (parts[0] == "altered_table") has_feed = false;
    }
  }
  if (!was_written) return Unchanged{};
  if (!can_compare(columns))
    return Untold{fmt::format("{} changed, and has a VARIANT, which cannot be compared", name.str())};
  if (!has_feed) return compare_snapshots(name, columns, gives_up);

  const Sql span = sql("{}, {}, {}, CAST({} AS BIGINT), CAST({} AS BIGINT)", Literal{lake_.catalog()},
                       Literal{name.schema}, Literal{name.table}, base_ + 1, now_);
  const Edit edit = known != nullptr ? known->edit
                                     : Edit{sql("FROM ducklake_table_deletions({})", span),
                                            sql("FROM ducklake_table_insertions({})", span)};
  const std::int64_t total = count(lake_.table(name));
  const std::int64_t growth = total - count(lake_.table_at(name, base_));
  if (gives_up && total > kFewRows && is_too_many(2 * count(sql("({})", edit.added)) - growth, total))
    return too_many(name);
  TableChanges found = stage(difference(edit.removed, edit.added, columns));
  const auto* rows = std::get_if<ChangedRows>(&found);
  const std::int64_t surplus =
      rows != nullptr ? connection_.integer(sql("SELECT CAST(sum({}) AS BIGINT) FROM {}", kSurplus, rows->table)) : 0;
  // Rewriting a table's files can leave a feed that does not add up.
  return surplus == growth ? found : compare_snapshots(name, columns, gives_up);
}

std::optional<SnapshotId> snapshot_seen_by(const Lake& lake, duck::Connection& connection, const WriteRecord& write) {
  if (!write.snapshot) return std::nullopt;
  SnapshotId first_read = 0;
  for (const auto& input : write.inputs)
    first_read = std::max(first_read, input.snapshot.value_or(write.base_snapshot));
  const auto commits = connection.query(
      sql("SELECT commit_extra_info, changes_made FROM {} WHERE snapshot_id > {} AND snapshot_id <= {} ORDER BY "
          "snapshot_id",
          lake.metadata("ducklake_snapshot_changes"), std::min(first_read, write.base_snapshot), *write.snapshot));
  const auto may_change_rows = [](const duck::Row& commit) {
    const std::string& changes = commit.text(1);
    return !commit_id_in(commit.text(0)) && !changes.empty() && !changes.starts_with("merge_adjacent") &&
           !changes.starts_with("rewrite_delete") && !changes.starts_with("compacted_table");
  };
  const bool is_own = !commits.rows.empty() && commit_id_in(commits.rows.back().text(0)) == write.commit_id;
  return is_own && std::ranges::none_of(commits.rows, may_change_rows) ? write.snapshot : std::nullopt;
}

}  // namespace hw::lake
