#include <fmt/core.h>

#include "lake/cursor.hpp"
#include "lake/late_rows.hpp"
#include "lake/row_checks.hpp"
#include "lake/strategies.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kNullCursor{"HW0411", "a row has no cursor value",
                       "A cursor tells new rows from stored ones, and without a key nothing else can. Give such rows a "
                       "value with COALESCE, filter them out on purpose, or add `key=`. Nothing was written."};

/// Nothing where the write starts from an empty table.
std::optional<Cursor> stored_cursor(Lake& lake, const WriteRequest& request, const std::optional<std::string>& name,
                                    const project::strategy::Overlap& overlap) {
  if (!name || !request.continues()) return std::nullopt;
  return Cursor(lake.connection(), lake.table(request.name), *find_column(request.columns, *name), overlap);
}

/// The rows that the write looks at.
StagedRows stage_recent(Lake& lake, const WriteRequest& request, const std::optional<Cursor>& cursor) {
  return {lake.connection(), cursor ? sql("FROM ({}\n) WHERE {}", request.rows, cursor->is_recent()) : request.rows};
}

void refuse_null_cursors(Lake& lake, const Sql& rows, const std::string& cursor) {
  refuse_rows(lake.connection(), sql("FROM {} WHERE {} IS NULL", rows, Identifier{cursor}),
              error(kNullCursor, fmt::format("the cursor `{}` is NULL in {{}}", cursor), {},
                    "add `key=`, or give them a value: with COALESCE in a model, or at the source"));
}

Sql rows_with_new_keys(Lake& lake, const Sql& table, const Sql& fresh, const project::Names& key,
                       const std::optional<Cursor>& cursor) {
  const Sql same_key = same_values(key, "n", "s");
  if (!cursor) return sql("FROM {} n ANTI JOIN {} s ON {}", fresh, table, same_key);
  // A row past the highest stored cursor is new whatever its key, unless it was stored before it had a cursor.
  Sql wanted = sql("FROM {} n ANTI JOIN (FROM {} WHERE {}) s ON {} AND (s.{} IS NULL OR NOT {})", fresh, table,
                   cursor->is_recent(), same_key, cursor->name(), cursor->is_past_stored(sql("n.{}", cursor->name())));
  if (lake.connection().integer(sql("SELECT count(*) FROM {} WHERE {} IS NULL", fresh, cursor->name())) == 0)
    return wanted;
  return sql("FROM ({}) n ANTI JOIN {} s ON {} AND n.{} IS NULL", wanted, table, same_key, cursor->name());
}

class Merger {
 public:
  Merger(Lake& lake, const WriteRequest& request, const project::strategy::Merge& merge)
      : lake_(lake),
        request_(request),
        merge_(merge),
        table_(lake.table(request.name)),
        same_key_(same_values(merge.key, "n", "s")),
        order_(merge.latest_by ? find_column(request.columns, *merge.latest_by) : nullptr) {}

  Change write() {
    const auto cursor = stored_cursor(lake_, request_, merge_.cursor, merge_.overlap);
    StagedRows staged = stage_recent(lake_, request_, cursor);
    std::optional<StagedRows> latest;
    std::string help = "name a `key=` that is unique, or add `latest_by=COLUMN` to keep the latest row";
    if (order_ != nullptr) {
      // Staged, since MERGE reads the wrong columns of its target when its source is a SELECT DISTINCT.
      latest.emplace(lake_.connection(),
                     sql("SELECT DISTINCT * FROM {} QUALIFY rank() OVER (PARTITION BY {} ORDER BY {}) = 1",
                         staged.table(), duck::identifiers(merge_.key), latest_first(*order_)));
      help = fmt::format("these rows differ but tie on `{}`, so `latest_by` cannot pick one", order_->name);
    }
    const Sql& fresh = latest ? latest->table() : staged.table();
    refuse_repeated_keys(lake_.connection(), fresh, merge_.key, help);

    Change change{.updates = true};
    if (request_.continues() && merge_.removes_absent) {
      change.deleted += remove_absent(cursor ? sql("({}\n)", request_.rows) : fresh);
    }
    if (request_.continues() && merge_.deleted_when) change.deleted += remove_marked(fresh);
    if (!request_.continues()) {
      change.written = insert_rows(lake_, request_.name, sql("FROM {}", unmarked(fresh)));
    } else if (staged.count() > 0) {
      change.written = insert_or_update(unmarked(fresh));
    }
    if (cursor) change.left_out = LateRows(lake_, request_, *cursor, staged.count()).of(merge_);
    if (latest) latest->drop();
    staged.drop();
    return change;
  }

 private:
  /// Whether the new row `n` may take the place of the stored row `s`.
  [[nodiscard]] Sql is_no_older() const {
    if (order_ == nullptr) return sql("true");
    const Sql stored = sql("s.{}", Identifier{order_->name});
    return sql("({} IS NULL OR NOT {})", stored, comes_after(*order_, stored, sql("n.{}", Identifier{order_->name})));
  }

  [[nodiscard]] Sql unmarked(const Sql& rows) const {
    return merge_.deleted_when ? sql("(FROM {} WHERE {} IS NOT TRUE)", rows, Identifier{*merge_.deleted_when}) : rows;
  }

  std::int64_t remove_absent(const Sql& all) {
    StagedRows gone(lake_.connection(), sql("SELECT {} FROM {} s ANTI JOIN {} n ON {}", duck::identifiers(merge_.key),
                                            table_, all, same_key_));
    const std::int64_t removed =
        gone.count() == 0
            ? 0
            : lake_.connection().integer(sql("DELETE FROM {} s USING {} n WHERE {}", table_, gone.table(), same_key_));
    gone.drop();
    return removed;
  }

  /// Also the stored rows that were marked before the table had `deleted_when`.
  std::int64_t remove_marked(const Sql& fresh) {
    const Identifier mark{*merge_.deleted_when};
    const std::int64_t marked_earlier = lake_.connection().integer(sql("DELETE FROM {} WHERE {}", table_, mark));
    return marked_earlier + lake_.connection().integer(sql("DELETE FROM {} s USING {} n WHERE n.{} AND {} AND {}",
                                                           table_, fresh, mark, same_key_, is_no_older()));
  }

  std::int64_t insert_or_update(const Sql& fresh) {
    const auto values = without(request_.provided, merge_.key);
    const auto of_new_row = [](const std::string& name) { return sql("n.{}", Identifier{name}); };
    const auto assign = [](const std::string& name) { return sql("{0} = n.{0}", Identifier{name}); };
    const Sql update = values.empty() ? Sql()
                                      : sql("WHEN MATCHED AND {} AND NOT {} THEN UPDATE SET {}", is_no_older(),
                                            same_values(values, "n", "s"), duck::join_each(values, assign));
    return lake_.connection().integer(
        sql("MERGE INTO {} s USING {} n ON {} {} WHEN NOT MATCHED THEN INSERT ({}) VALUES ({})", table_, fresh,
            same_key_, update, duck::identifiers(request_.provided), duck::join_each(request_.provided, of_new_row)));
  }

  Lake& lake_;
  const WriteRequest& request_;
  const project::strategy::Merge& merge_;
  Sql table_;
  Sql same_key_;
  const Column* order_;
};

}  // namespace

/// A stored row has NULL in a column that was added after it, so what is left over on both sides is then
/// paired off by the columns that the table has always had.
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

Change append_rows(Lake& lake, const WriteRequest& request, const project::strategy::Append& append) {
  const auto cursor = stored_cursor(lake, request, append.cursor, append.overlap);
  const Sql table = lake.table(request.name);
  if (append.key.empty() && !cursor) {
    const std::int64_t added = insert_rows(lake, request.name, request.rows);
    if (append.cursor) refuse_null_cursors(lake, table, *append.cursor);
    return {added};
  }
  StagedRows fresh = stage_recent(lake, request, cursor);
  Sql wanted;
  if (append.key.empty()) {
    refuse_null_cursors(lake, fresh.table(), *append.cursor);
    wanted = unstored_rows(request, fresh.table(), sql("(FROM {} WHERE {})", table, cursor->is_recent()));
  } else {
    refuse_repeated_keys(lake.connection(), fresh.table(), append.key,
                         "name a `key=` that is unique, or correct the repeats where they arise");
    wanted = rows_with_new_keys(lake, table, fresh.table(), append.key, cursor);
  }
  Change change{fresh.count() == 0 ? 0 : insert_rows(lake, request.name, wanted)};
  if (cursor) change.left_out = LateRows(lake, request, *cursor, fresh.count()).of(append);
  fresh.drop();
  return change;
}

Change merge_rows(Lake& lake, const WriteRequest& request, const project::strategy::Merge& merge) {
  return Merger(lake, request, merge).write();
}

}  // namespace hw::lake
