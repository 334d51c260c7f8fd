#include "run/follow/slicing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/interrupt.hpp"
#include "duck/convert.hpp"
#include "run/follow/model_slicer.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;
using lake::Untold;

/// Finding a slice's rows, comparing them and deleting them costs several times what writing them does. Where the
/// result is small and the work is in reading the input, a slice pays for longer.
constexpr double kLargestShareOfManyRows = 0.15;
constexpr double kLargestShareOfFewRows = 0.6;

bool reads_large_table(const Context& context, NodeId id) {
  return std::ranges::any_of(context.analysed(id).inputs, [&](NodeId input) {
    if (context.traits(input).is_view()) return reads_large_table(context, input);
    const lake::StoredTable* stored = context.readable(input);
    return stored != nullptr && stored->last && stored->last->rows_total > lake::kFewRows;
  });
}

Sql all_of(const std::vector<Sql>& queries) { return sql("({})", duck::join(queries, "\n) UNION ALL (")); }

class SliceJob {
 public:
  SliceJob(const JobContext& job, const SliceTask& task)
      : job_(job),
        duck_(job.duck),
        task_(task),
        analysed_(job.analysis.nodes[job.node]),
        names_(column_names(analysed_.binding->columns)) {}

  Sliced run() {
    const auto base = lake::snapshot_seen_by(job_.lake, duck_, *task_.table.last);
    if (!base) return Untold{"the snapshot of its last write has expired, or another program wrote beside it"};
    lake::Since since(job_.lake, duck_, *base);
    const MaybeSlicer made = stored_slicer(job_.lake, duck_, since, task_.script);
    if (const auto* obstacle = std::get_if<slice::Obstacle>(&made)) return Untold{"of " + obstacle->construct};
    const auto& slicer = std::get<slice::Slicer>(made);
    if (!std::ranges::equal(slicer.columns(), analysed_.binding->columns, {}, &Column::type, &Column::type)) {
      return Untold{"an input is not stored as the project describes it"};
    }
    inputs_ = input_rows(slicer, &job_.lake);
    if (auto untold = read_changes(slicer, since)) return *untold;
    if (auto untold = find_keys(slicer)) return *untold;

    const Columns& columns = task_.table.columns;
    std::vector<Sql> stored{sql("SELECT *, rowid FROM {} WHERE false", job_.lake.table(task_.table.name))};
    std::vector<Sql> fresh{duck::empty_select(columns)};
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      stored.push_back(in_slice(i, sql("(SELECT *, rowid FROM {})", job_.lake.table(task_.table.name))));
      const Sql computed =
          sql("(FROM ({}) AS computed({}))", slicer.narrowed_to(slices_[i], inputs_), duck::identifiers(names_));
      fresh.push_back(sql("SELECT {} FROM ({}\n)", duck::identifiers(column_names(columns)),
                          duck::convert_query(in_slice(i, computed), analysed_.assignments)));
    }
    if (is_too_large(all_of(stored))) return Untold{"the change reaches too much of it for a slice to be quicker"};
    const lake::Edit edit = lake::least_edit(duck_, sql("temp.main.edit"), all_of(stored), all_of(fresh), columns);
    Columns with_rowid = columns;
    with_rowid.push_back({"rowid", {TypeId::BigInt}});
    return ComputedSlice{{to_file("removed", edit.removed, with_rowid), to_file("added", edit.added, columns)},
                         since.snapshot()};
  }

 private:
  std::optional<Untold> read_changes(const slice::Slicer& slicer, lake::Since& since) {
    std::map<RelationName, lake::TableChanges> by_table;
    for (slice::Origin origin = 0; origin < inputs_.size(); ++origin) {
      if (!slicer.reads(origin)) continue;
      const RelationName& table = slicer.uses()[origin].table;
      if (!by_table.contains(table)) by_table[table] = since.changes(table, columns_read(slicer, table), true);
      if (const auto* untold = std::get_if<Untold>(&by_table[table])) return *untold;
      if (const auto* rows = std::get_if<lake::ChangedRows>(&by_table[table])) inputs_[origin].changes = rows->table;
    }
    return std::nullopt;
  }

  /// One slice for each set of columns by which some change is followed.
  std::optional<Untold> find_keys(const slice::Slicer& slicer) {
    std::map<std::vector<std::size_t>, std::vector<Sql>> by_outputs;
    for (slice::Origin origin = 0; origin < inputs_.size(); ++origin) {
      if (!inputs_[origin].changes) continue;
      const std::string table = slicer.uses()[origin].table.str();
      const auto found = slicer.slice(origin, stored_as_computed(analysed_), inputs_);
      if (const auto* obstacle = std::get_if<slice::Obstacle>(&found)) {
        return Untold{fmt::format("{} changed, which cannot be followed through {}", table, obstacle->construct)};
      }
      const auto& [outputs, reached] = std::get<slice::Slice>(found);
      for (const Sql& query : reached.unless) {
        if (duck_.integer(sql("SELECT count(*) FROM ({})", query)) == 0) continue;
        return Untold{fmt::format("a change to {} may put a NULL in a NOT IN, which reaches every row", table)};
      }
      by_outputs[outputs].push_back(reached.values);
    }
    for (const auto& [outputs, queries] : by_outputs) {
      std::vector<slice::KeyColumn> columns;
      for (const std::size_t output : outputs) {
        columns.push_back({output, slice::value_column(columns.size()), slicer.columns()[output].type});
      }
      const Sql table = sql("temp.main.{}", Identifier{fmt::format("(keys {})", slices_.size())});
      if (duck_.integer(sql("CREATE TEMP TABLE {} AS SELECT DISTINCT * FROM ({})", table, all_of(queries))) == 0) {
        duck_.execute(sql("DROP TABLE {}", table));
        continue;
      }
      slices_.push_back(slice::measure_keys(duck_, table, std::move(columns)));
    }
    return std::nullopt;
  }

  /// The rows that are in one slice and in none before it, so that no row is written twice.
  [[nodiscard]] Sql in_slice(std::size_t index, const Sql& rows) const {
    std::vector<Sql> conditions{sql("true")};
    for (std::size_t i = 0; i < index; ++i) conditions.push_back(slice::is_outside_slice(names_, slices_[i]));
    return sql("FROM (SELECT t.* FROM {}) t WHERE {}", slice::rows_in_slice(rows, names_, slices_[index]),
               duck::join(conditions, " AND "));
  }

  bool is_too_large(const Sql& stored) {
    const std::int64_t total = task_.table.last->rows_total.value_or(0);
    if (!task_.has_large_input || slices_.empty()) return false;
    const std::int64_t reached = duck_.integer(sql("SELECT count(*) FROM ({})", stored));
    const double share = reached > lake::kFewRows ? kLargestShareOfManyRows : kLargestShareOfFewRows;
    return static_cast<double>(reached) > share * static_cast<double>(total);
  }

  Sql to_file(const std::string& name, const Sql& rows, const Columns& columns) {
    const std::string path = (job_.attempt.staging / (name + ".parquet")).string();
    duck_.execute(sql("COPY ({}) TO {} (FORMAT parquet)", rows, Literal{path}));
    const auto typed = [](const Column& column) {
      return sql("CAST({0} AS {1}) AS {0}", Identifier{column.name}, column.type);
    };
    return sql("SELECT {} FROM read_parquet({}, hive_partitioning := false)", duck::join_each(columns, typed),
               Literal{path});
  }

  const JobContext& job_;
  duck::Connection& duck_;
  const SliceTask& task_;
  const analysis::NodeAnalysis& analysed_;
  std::vector<std::string> names_;
  std::vector<slice::InputRows> inputs_;
  std::vector<slice::Keys> slices_;
};

}  // namespace

SliceTask plan_slice(const Context& context, NodeId id, duck::Connection& connection) {
  return {*context.journal.state().find(context.node(id).name), bare_sql(context, id, std::nullopt, connection),
          reads_large_table(context, id)};
}

Sliced compute_slice(const JobContext& job, const SliceTask& task) {
  try {
    // One snapshot for every query. The connection ends with the job, and its temporary tables with it.
    job.duck.execute(sql("BEGIN"));
    Sliced sliced = SliceJob(job, task).run();
    job.duck.rollback();
    return sliced;
  } catch (const duck::QueryFailure& failure) {
    // Rows outside the slice are computed from part of their input, and may fail where a full build does not.
    throw_if_interrupted();
    job.duck.rollback();
    const std::string message = failure.what();
    return Untold{fmt::format("its slice failed: {}", message.substr(0, message.find('\n')))};
  }
}

}  // namespace hw::run
