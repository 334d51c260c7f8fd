#include "lake/upkeep/compaction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/interrupt.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/files/removal.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kNotCompacted{"HW1308", "a run could not compact the lake",
                         "A run ends by merging small files, so that later runs do not slow down. That failed, most "
                         "often for a full disk. What the run built is committed."};

/// A file that has lost this share of its rows is rewritten whatever its size.
constexpr double kMostlyDeleted = 0.5;
/// DuckLake rewrites by share alone. Large files are spared until this many times the usual number of small ones wait.
constexpr std::size_t kPatience = 4;
/// Every read of a bookkeeping table parses the rows that it has in the catalog.
constexpr std::int64_t kMostInlinedRows = 400;
constexpr std::size_t kBookkeepingCommits = 4;
/// The change feed and deliveries read the last few snapshots, and skip files by their statistics.
constexpr SnapshotId kSnapshotsWithStatistics = 16;

double deleted_share(const FileFacts& file) {
  return static_cast<double>(file.deleted_rows) / static_cast<double>(std::max<std::int64_t>(file.rows, 1));
}

/// The most commits that have left files in one group.
template <class Counts>
std::size_t worst_crowding(const std::vector<FileFacts>& files, const Counts& counts) {
  std::map<std::string, std::set<SnapshotId>> commits;
  std::size_t most = 0;
  for (const auto& file : files) {
    if (!counts(file)) continue;
    commits[file.group].insert(file.written_in);
    most = std::max(most, commits[file.group].size());
  }
  return most;
}

std::map<RelationName, std::vector<FileFacts>> read_file_facts(Lake& lake, std::size_t least_commits) {
  std::map<RelationName, std::vector<FileFacts>> tables;
  const Sql query = sql(
      "WITH f AS (SELECT table_id, data_file_id, begin_snapshot, partition_id, file_size_bytes, record_count FROM {0} "
      "WHERE end_snapshot IS NULL QUALIFY count(DISTINCT begin_snapshot) OVER (PARTITION BY table_id) >= {6}) "
      "SELECT schema_name, table_name, concat_ws('/', v.schema_version, partition_id, keys), f.begin_snapshot, "
      "file_size_bytes, record_count, delete_count FROM f "
      "JOIN (FROM {1} WHERE end_snapshot IS NULL) t USING (table_id) JOIN {2} USING (schema_id) "
      "LEFT JOIN (SELECT data_file_id, delete_count FROM {3} WHERE end_snapshot IS NULL) USING (data_file_id) "
      "LEFT JOIN (SELECT data_file_id, CAST(list(partition_value ORDER BY partition_key_index) AS VARCHAR) AS keys "
      "FROM {4} GROUP BY 1) USING (data_file_id) "
      "ASOF LEFT JOIN {5} v ON v.table_id = f.table_id AND f.begin_snapshot >= v.begin_snapshot",
      lake.metadata("ducklake_data_file"), lake.metadata("ducklake_table"), lake.metadata("ducklake_schema"),
      lake.metadata("ducklake_delete_file"), lake.metadata("ducklake_file_partition_value"),
      lake.metadata("ducklake_schema_versions"), least_commits);
  for (const auto& row : lake.connection().query(query).rows) {
    tables[{row.text(0), row.text(1)}].push_back(
        {row.text(2), row.integer(3), row.integer(4), row.integer(5), row.integer(6)});
  }
  return tables;
}

/// DuckLake lets a transaction compact or write, but not both, and each call sees only what is committed.
std::int64_t commit_calls(Lake& lake, const std::string& run_id, const std::vector<Sql>& calls) {
  if (calls.empty()) return 0;
  std::int64_t total = 0;
  lake.begin();
  try {
    for (const auto& call : calls) {
      for (const auto& row : lake.connection().query(sql("SELECT CAST(#3 AS BIGINT) FROM {}", call)).rows)
        total += row.integer(0);
    }
    lake.commit(run_id, "Compact files");
  } catch (const Failure&) {
    lake.rollback();
    throw;
  }
  return total;
}

void move_bookkeeping_to_files(Lake& lake, const std::string& run_id) {
  const auto stores = lake.connection().query(
      sql("SELECT t.table_name, i.table_name FROM {} i JOIN {} t USING (table_id) JOIN {} USING (schema_id) "
          "WHERE schema_name = {} AND t.end_snapshot IS NULL",
          lake.metadata("ducklake_inlined_data_tables"), lake.metadata("ducklake_table"),
          lake.metadata("ducklake_schema"), Literal{kBookkeepingSchema}));
  if (stores.rows.empty()) return;
  const auto row_of = [&](const duck::Row& store) {
    return sql("SELECT {} AS name FROM {}", Literal{store.text(0)}, lake.metadata(store.text(1)));
  };
  const Sql full = sql("SELECT name FROM ({}) GROUP BY name HAVING count(*) >= {}",
                       duck::join_each(stores.rows, row_of, " UNION ALL "), kMostInlinedRows);
  std::vector<Sql> calls;
  for (const auto& table : lake.connection().query(full).rows) {
    calls.push_back(sql("ducklake_flush_inlined_data({}, schema_name => {}, table_name => {})", Literal{lake.catalog()},
                        Literal{kBookkeepingSchema}, Literal{table.text(0)}));
  }
  commit_calls(lake, run_id, calls);
}

/// Each query makes DuckLake scan the statistics of every table and file that any snapshot has. Without them an old
/// snapshot reads the same rows, only from more files.
void forget_old_statistics(Lake& lake) {
  const SnapshotId current = lake.current_snapshot();
  const SnapshotId ended_by = current - kSnapshotsWithStatistics;
  const auto dropped_by = [&](SnapshotId snapshot) {
    return sql("SELECT table_id FROM {} GROUP BY 1 HAVING max(coalesce(end_snapshot, {})) <= {}",
               lake.metadata("ducklake_table"), current, snapshot);
  };
  const auto of_files_ended_by = [&](SnapshotId snapshot) {
    return sql("FROM {} WHERE data_file_id IN (SELECT data_file_id FROM {} WHERE end_snapshot <= {})",
               lake.metadata("ducklake_file_column_stats"), lake.metadata("ducklake_data_file"), snapshot);
  };
  // In batches, since finding them costs as much as keeping a few.
  const SnapshotId long_ago = ended_by - kSnapshotsWithStatistics;
  const Sql overdue = sql("SELECT (SELECT count(*) FROM {} WHERE table_id IN ({})) + (SELECT count(*) {})",
                          lake.metadata("ducklake_table_stats"), dropped_by(long_ago), of_files_ended_by(long_ago));
  if (ended_by <= kSnapshotsWithStatistics || lake.connection().integer(overdue) == 0) return;
  lake.connection().execute(
      sql("DELETE {0}; DELETE FROM {1} WHERE table_id IN ({3}); DELETE FROM {2} WHERE table_id IN ({3})",
          of_files_ended_by(ended_by), lake.metadata("ducklake_table_stats"),
          lake.metadata("ducklake_table_column_stats"), dropped_by(ended_by)));
}

void remove_replaced_files(Lake& lake) {
  auto retired = retired_files(lake);
  const auto older_than = [](Duration age) {
    return [by = now() - age](const RetiredFile& file) { return file.since < by; };
  };
  // In batches too: each removal reads the whole list of files.
  if (std::ranges::none_of(retired, older_than(2 * kGracePeriod))) return;
  std::erase_if(retired, std::not_fn(older_than(kGracePeriod)));
  remove_retired(lake, retired);
}

}  // namespace

std::optional<TableCompaction> plan_compaction(const std::vector<FileFacts>& files, const CompactionLimits& limits) {
  const auto is_small = [&](const FileFacts& file) { return file.bytes < limits.small_bytes; };
  double spared = 0;
  for (const auto& file : files) {
    if (!is_small(file) && deleted_share(file) < kMostlyDeleted) spared = std::max(spared, deleted_share(file));
  }
  const auto is_held_up = [&](const FileFacts& file) { return file.deleted_rows > 0 && deleted_share(file) <= spared; };
  if (worst_crowding(files, [&](const FileFacts& file) { return is_small(file) && is_held_up(file); }) >=
      limits.commits * kPatience) {
    spared = 0;
  }
  if (worst_crowding(files, [&](const FileFacts& file) { return is_small(file) && !is_held_up(file); }) <
      limits.commits)
    return std::nullopt;
  TableCompaction plan;
  for (const auto& file : files) {
    if (deleted_share(file) > spared) plan.rewrite_from = std::min(plan.rewrite_from.value_or(1), deleted_share(file));
  }
  if (plan.rewrite_from) plan.rewrite_from = (*plan.rewrite_from + spared) / 2;
  return plan;
}

std::int64_t compact_small_files(Lake& lake, const std::string& run_id, const CompactionLimits& limits) {
  const CompactionLimits for_bookkeeping{std::min(limits.commits, kBookkeepingCommits), limits.small_bytes};
  std::vector<Sql> rewrites;
  std::vector<Sql> merges;
  for (const auto& [name, files] : read_file_facts(lake, for_bookkeeping.commits)) {
    const auto plan = plan_compaction(files, name.schema == kBookkeepingSchema ? for_bookkeeping : limits);
    if (!plan) continue;
    const Sql table = sql("{}, {}, schema => {}", Literal{lake.catalog()}, Literal{name.table}, Literal{name.schema});
    if (plan->rewrite_from) {
      rewrites.push_back(sql("ducklake_rewrite_data_files({}, delete_threshold => CAST({} AS DOUBLE))", table,
                             Literal{fmt::format("{}", *plan->rewrite_from)}));
    }
    merges.push_back(sql("ducklake_merge_adjacent_files({}, max_file_size => {})", table, limits.small_bytes));
  }
  const std::int64_t rewritten = commit_calls(lake, run_id, rewrites);
  return rewritten + commit_calls(lake, run_id, merges);
}

std::int64_t compact_all_files(Lake& lake, const std::string& run_id) {
  const Literal catalog{lake.catalog()};
  std::int64_t files =
      commit_calls(lake, run_id, {sql("ducklake_rewrite_data_files({}, delete_threshold => 0.5)", catalog)});
  files += compact_small_files(lake, run_id, {2, kAsRunsGo.small_bytes});
  return files + commit_calls(lake, run_id, {sql("ducklake_merge_adjacent_files({})", catalog)});
}

std::optional<Diagnostic> tidy(Lake& lake, const std::string& run_id, bool has_written) {
  if (!lake.has_bookkeeping() || lake.in_transaction()) return std::nullopt;
  try {
    if (has_written) {
      move_bookkeeping_to_files(lake, run_id);
      compact_small_files(lake, run_id, kAsRunsGo);
      forget_old_statistics(lake);
    }
    remove_replaced_files(lake);
  } catch (const std::exception& failure) {
    throw_if_interrupted();
    return warning(kNotCompacted, fmt::format("the lake was not compacted: {}", failure.what()), {},
                   "the next run that writes tries again; if this lasts, `headwater verify --files` checks the lake");
  }
  return std::nullopt;
}

}  // namespace hw::lake
