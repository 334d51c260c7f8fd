#include "lake/recompute.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "lake/cursor.hpp"
#include "lake/row_checks.hpp"
#include "lake/since.hpp"
#include "lake/strategies.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kRetiredValues{"HW1603", "restating would discard the only copy of some values",
                          "Under `@on_schema_change add`, a column that the query no longer gives keeps its stored "
                          "values. A row that is written again cannot keep them. Nothing was written."};

Change edit_to(Lake& lake, const RelationName& name, const Sql& stored, const Sql& fresh, const Columns& columns) {
  const Sql staged = sql("temp.main.{}", Identifier{"_edit_" + random_id()});
  const Change change = apply_edit(lake, name, columns, least_edit(lake.connection(), staged, stored, fresh, columns));
  lake.connection().execute(sql("DROP TABLE {}", staged));
  return change;
}

/// A row that is written again has NULL in a column that the query no longer gives.
void refuse_losing_retired_columns(duck::Connection& connection, const Destination& to, const Query& query,
                                   const Sql& stored, const Sql& fresh, const Columns& compared) {
  const auto retired = without(column_names(to.columns), query.provided);
  if (retired.empty()) return;
  const Sql has_value =
      duck::join_each(retired, [](const auto& name) { return sql("s.{} IS NOT NULL", Identifier{name}); }, " OR ");
  refuse_rows(connection,
              sql("SELECT s.* EXCLUDE (rowid) FROM ({}) s SEMI JOIN (FROM ({}) WHERE {} < 0) n ON {} WHERE {}", stored,
                  difference(stored, fresh, compared), kSurplus, same_values(query.provided, "n", "s"), has_value),
              error(kRetiredValues, "restating would discard values in columns that the query no longer gives, in {}",
                    {}, "copy them if they matter, and then add --yes"));
}

}  // namespace

Sql rows_once_written(const project::Strategy& strategy, const Columns& columns, const Sql& rows) {
  const auto* merge = std::get_if<project::strategy::Merge>(&strategy);
  if (merge == nullptr) return rows;
  Sql kept = rows;
  if (merge->latest_by) {
    kept = sql("SELECT DISTINCT * FROM ({}\n) QUALIFY rank() OVER (PARTITION BY {} ORDER BY {}) = 1", rows,
               duck::identifiers(merge->key), latest_first(*find_column(columns, *merge->latest_by)));
  }
  return merge->deleted_when ? sql("FROM ({}\n) WHERE {} IS NOT TRUE", kept, Identifier{*merge->deleted_when}) : kept;
}

std::vector<std::string> identifying_columns(const project::Strategy& strategy) {
  if (const auto* dynamic = std::get_if<project::strategy::Dynamic>(&strategy)) return {dynamic->column};
  project::StrategyDescription described = project::describe(strategy);
  // An append stores a key again whenever it comes with a later cursor.
  if (std::holds_alternative<project::strategy::Append>(strategy) && described.cursor) {
    described.key.push_back(*described.cursor);
  }
  return described.key;
}

Rewritten write_in_full(Lake& lake, const Destination& to, const Query& query) {
  const StoredTable* stored = std::get<Afresh>(to.start).replaced;
  const auto before =
      stored != nullptr && stored->last && !stored->changed_outside ? stored->last->rows_total : std::nullopt;
  if (!before || *before > kFewRows || !can_edit(*stored, to.columns) || stored->last->commit_id == lake.commit_id()) {
    const bool is_counted = before || stored == nullptr || stored->is_view;
    const std::int64_t removed = is_counted
                                     ? before.value_or(0)
                                     : lake.connection().integer(sql("SELECT count(*) FROM {}", lake.table(to.name)));
    return {{replace_table(lake, to.name, to.columns, stored, query), removed}, true};
  }
  Change change;
  const WriteOutcome outcome = change_table(lake, {to.name, to.columns, Onto{*stored}}, {}, [&] {
    return change = edit_to(lake, to.name, sql("SELECT *, rowid FROM {}", lake.table(to.name)),
                            without_collations(to, query), to.columns);
  });
  return {{outcome, change.deleted}};
}

Restated restate_rows(Lake& lake, const Destination& to, const project::Strategy& strategy, const Query& query,
                      bool discards) {
  const auto* merge = std::get_if<project::strategy::Merge>(&strategy);
  discards = discards || (merge != nullptr && merge->removes_absent);
  Restated result;
  result.outcome = change_table(lake, to, partition_keys(strategy, to.columns), [&] {
    duck::Connection& connection = lake.connection();
    StagedRows given(connection, without_collations(to, query));
    Sql fresh = rows_once_written(strategy, to.columns, sql("FROM {}", given.table()));
    std::vector<std::string> identity = identifying_columns(strategy);
    if (!project::describe(strategy).key.empty()) {
      refuse_repeated_keys(connection, sql("({})", fresh), identity,
                           "name a `key=` that is unique, or correct the repeats where they arise");
    }
    if (identity.empty()) identity = query.provided;

    // A partition is replaced whole at any write. Elsewhere, an identity with fewer rows than are stored is left alone.
    const bool by_partition = std::holds_alternative<project::strategy::Dynamic>(strategy);
    const Sql names = duck::identifiers(identity);
    StagedRows frozen(connection, sql("SELECT {0}, sum(\"(held)\") - sum(1 - \"(held)\") AS {1} FROM (SELECT {0}, 1 AS "
                                      "\"(held)\" FROM {2} UNION ALL "
                                      "SELECT {0}, 0 FROM {3}) WHERE {4} GROUP BY {0} HAVING {5}",
                                      names, kSurplus, lake.table(to.name), given.table(), !discards,
                                      by_partition ? sql("min(\"(held)\") = 1") : sql("{} > 0", kSurplus)));
    result.only_copies = connection.integer(sql("SELECT CAST(sum({}) AS BIGINT) FROM {}", kSurplus, frozen.table()));
    const auto unfrozen = [&](const Sql& rows) {
      return sql("FROM ({}) s ANTI JOIN {} n ON {}", rows, frozen.table(), same_values(identity, "n", "s"));
    };
    const Sql stored = unfrozen(sql("SELECT *, rowid FROM {}", lake.table(to.name)));
    fresh = unfrozen(fresh);

    Columns compared = to.columns;
    std::erase_if(compared, [&](const Column& column) { return !contains_name(query.provided, column.name); });
    if (!discards) refuse_losing_retired_columns(connection, to, query, stored, fresh, compared);
    const Change change = edit_to(lake, to.name, stored, fresh, compared);
    frozen.drop();
    given.drop();
    return change;
  });
  return result;
}

}  // namespace hw::lake
