#include "lake/write.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "duck/statement.hpp"
#include "lake/data_files.hpp"
#include "lake/strategies.hpp"
#include "lake/table.hpp"
#include "lake/windows.hpp"

namespace hw::lake {
namespace {

namespace strategy = project::strategy;
using duck::Identifier;
using duck::Sql;
using duck::sql;

const StoredTable* continued(const Destination& to) {
  const auto* onto = std::get_if<Onto>(&to.start);
  return onto != nullptr ? &onto->table.get() : nullptr;
}

std::int64_t add_rows(Lake& lake, const RelationName& table, const Content& content) {
  return std::visit(Overloaded{[&](const Query& query) { return insert_rows(lake, table, query.rows); },
                               [&](const Files& files) { return add_files(lake, table, files.paths); }},
                    content);
}

WriteRequest request_for(const Destination& to, const Query& query) {
  return {to.name, to.columns, continued(to), without_collations(to, query), query.provided, query.origin};
}

bool has_partition_keys(Lake& lake, const StoredTable& table) {
  const bool was_just_renamed = table.last && table.last->renamed_from && table.last->commit_id == lake.commit_id();
  return !stored_partition_keys(lake, was_just_renamed ? *table.last->renamed_from : table.name, lake.base_snapshot())
              .empty();
}

/// DuckLake reads a file's partition from folders such as `day=7`, and then takes that for the value of a column named
/// `day`. So a table of files that others wrote has no partition keys: each file's statistics tell what it holds.
WriteOutcome change_partitions(Lake& lake, const Destination& to, const Sql& keys, const Content& content,
                               const std::function<Change(const Content&)>& apply) {
  const auto* files = std::get_if<Files>(&content);
  if (files == nullptr || continued(to) == nullptr || !has_partition_keys(lake, *continued(to)))
    return change_table(lake, to, files != nullptr ? Sql() : keys, [&] { return apply(content); });
  // DuckLake cannot add files in the transaction that drops a table's keys, so this once their rows are copied.
  const WriteOutcome outcome = change_table(lake, to, keys, [&] { return apply(Query{files->rows}); });
  lake.connection().execute(sql("ALTER TABLE {} RESET PARTITIONED BY", lake.table(to.name)));
  return outcome;
}

Change replace_partitions(Lake& lake, const Destination& to, const Identifier& column, const Content& content) {
  if (continued(to) == nullptr) return {add_rows(lake, to.name, content)};
  const auto* files = std::get_if<Files>(&content);
  StagedRows fresh(lake.connection(), files != nullptr ? sql("SELECT DISTINCT {} FROM ({})", column, files->rows)
                                                       : without_collations(to, std::get<Query>(content)));
  Change change;
  change.deleted = lake.connection().integer(
      sql("DELETE FROM {0} s USING (SELECT DISTINCT {2} FROM {1}) n WHERE s.{2} IS NOT DISTINCT FROM n.{2}",
          lake.table(to.name), fresh.table(), column));
  change.written = add_rows(lake, to.name, files != nullptr ? content : Query{sql("FROM {}", fresh.table())});
  fresh.drop();
  return change;
}

}  // namespace

Sql without_collations(const Destination& to, const Query& query) {
  std::vector<Sql> texts;
  for (const auto& name : query.provided) {
    if (!query.is_uncollated && find_column(to.columns, name)->type.id == TypeId::Varchar)
      texts.push_back(sql("{0} COLLATE \"binary\" AS {0}", Identifier{name}));
  }
  return texts.empty() ? query.rows : sql("SELECT * REPLACE ({}) FROM ({}\n)", duck::join(texts), query.rows);
}

std::int64_t insert_rows(Lake& lake, const RelationName& table, const Sql& query) {
  return lake.connection().integer(sql("INSERT INTO {} BY NAME SELECT * FROM ({}\n)", lake.table(table), query));
}

WriteOutcome change_table(Lake& lake, const Destination& to, const Sql& partition_keys,
                          const std::function<Change()>& apply) {
  if (const auto* afresh = std::get_if<Afresh>(&to.start)) {
    if (afresh->replaced != nullptr) drop_table(lake, *afresh->replaced);
    create_table(lake, to.name, to.columns, partition_keys);
    const std::int64_t rows = apply().written;
    return {rows, rows};
  }
  const StoredTable& stored = *continued(to);
  evolve_table(lake, stored, to.columns, partition_keys);
  const Change change = apply();
  const bool total_is_known =
      stored.last && stored.last->rows_total && !stored.changed_outside && (!change.updates || change.written == 0);
  const std::int64_t total = total_is_known
                                 ? *stored.last->rows_total + change.written - change.deleted
                                 : lake.connection().integer(sql("SELECT count(*) FROM {}", lake.table(to.name)));
  return {change.written, total, change.written > 0 || change.deleted > 0 || !same_shape(stored.columns, to.columns),
          change.left_out};
}

WriteOutcome replace_view(Lake& lake, const RelationName& name, const StoredTable* replaced, const Sql& query) {
  if (replaced != nullptr) drop_table(lake, *replaced);
  lake.connection().execute(sql("CREATE VIEW {} AS {}\n", lake.table(name), query));
  return {};
}

WriteOutcome replace_table(Lake& lake, const RelationName& name, const Columns& columns, const StoredTable* replaced,
                           const Content& content) {
  // CREATE TABLE AS is one statement instead of two, but has no NOT NULL and refuses a collated column.
  const auto* query = std::get_if<Query>(&content);
  if (query == nullptr || !query->is_uncollated || !std::ranges::all_of(columns, &Column::nullable))
    return change_table(lake, {name, columns, Afresh{replaced}}, {},
                        [&] { return Change{add_rows(lake, name, content)}; });
  if (replaced != nullptr) drop_table(lake, *replaced);
  const std::int64_t rows = lake.connection().integer(sql("CREATE TABLE {} AS {}\n", lake.table(name), query->rows));
  return {rows, rows};
}

WriteOutcome write_rows(Lake& lake, const Destination& to, const strategy::Append& append, const Query& query) {
  return change_table(lake, to, {}, [&] { return append_rows(lake, request_for(to, query), append); });
}

WriteOutcome write_rows(Lake& lake, const Destination& to, const strategy::Merge& merge, const Query& query) {
  return change_table(lake, to, {}, [&] { return merge_rows(lake, request_for(to, query), merge); });
}

WriteOutcome write_rows(Lake& lake, const Destination& to, const strategy::Scd2& scd2, const Query& query,
                        Instant run_time) {
  return change_table(lake, to, {},
                      [&] { return Change{track_history(lake, request_for(to, query), scd2, run_time), 0, true}; });
}

WriteOutcome write_rows(Lake& lake, const Destination& to, const strategy::Dynamic& dynamic, const Content& content) {
  return change_partitions(lake, to, partition_keys(dynamic, to.columns), content, [&](const Content& rows) {
    return replace_partitions(lake, to, Identifier{dynamic.column}, rows);
  });
}

WriteOutcome write_rows(Lake& lake, const Destination& to, const strategy::Windowed& windowed, const Window& window,
                        const Content& content) {
  return change_partitions(lake, to, partition_keys(windowed, to.columns), content, [&](const Content& rows) {
    Change change;
    if (continued(to) != nullptr) {
      const Sql inside =
          in_window(lake.connection(), *find_column(to.columns, windowed.column), window, windowed.timezone);
      change.deleted = lake.connection().integer(sql("DELETE FROM {} WHERE {}", lake.table(to.name), inside));
    }
    change.written = add_rows(lake, to.name, rows);
    return change;
  });
}

WriteOutcome apply_rows(Lake& lake, const Destination& to, const Query& query, const std::vector<Sql>& statements) {
  if (continued(to) == nullptr)
    return change_table(lake, to, {}, [&] { return Change{add_rows(lake, to.name, query)}; });
  // Before the table changes shape, since the query may read it.
  const Identifier staged{project::kNewRows};
  lake.connection().execute(sql("CREATE TEMP TABLE {} AS {}\n", staged, without_collations(to, query)));
  return change_table(lake, to, {}, [&] {
    Change change{.updates = true};
    for (const Sql& statement : statements) {
      const duck::Table result = lake.connection().query(statement);
      if (duck::outline_statement(statement.text()).verb == duck::Verb::Write && !result.rows.empty())
        change.written += result.rows[0].integer(0);
    }
    lake.connection().execute(sql("DROP TABLE temp.main.{}", staged));
    return change;
  });
}

WriteOutcome append_unless_stored(Lake& lake, const Destination& to, const Query& query) {
  return change_table(lake, to, {}, [&] {
    StagedRows fresh(lake.connection(), without_collations(to, query));
    // A rename, a rollback or an earlier upgrade leaves no count.
    const StoredTable* stored = continued(to);
    const std::int64_t last = stored != nullptr && stored->last ? stored->last->rows_written.value_or(0) : 0;
    const Sql unstored = sql("SELECT count(*) FROM (SELECT {0} FROM {1} EXCEPT ALL SELECT {0} FROM {2})",
                             duck::identifiers(query.provided), fresh.table(), lake.table(to.name));
    const bool is_stored = (last == 0 || last == fresh.count()) && lake.connection().integer(unstored) == 0;
    const Change change{is_stored ? 0 : insert_rows(lake, to.name, sql("FROM {}", fresh.table()))};
    fresh.drop();
    return change;
  });
}

WriteOutcome shape_table(Lake& lake, const Destination& to, const strategy::Windowed& windowed) {
  return change_table(lake, to, partition_keys(windowed, to.columns), [] { return Change(); });
}

}  // namespace hw::lake
