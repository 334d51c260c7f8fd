#include "run/follow/slicing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/interrupt.hpp"
#include "duck/convert.hpp"
#include "run/follow/model_slicer.hpp"
#include "run/jobs/staged_rows.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;
using lake::Untold;

/// Finding a slice's rows, comparing them and deleting them costs several times what writing them does. Where the
/// result is small and the work is in reading the input, a slice pays for longer.
constexpr double kLargestShareOfManyRows = 0.15;
constexpr double kLargestShareOfFewRows = 0.6;
constexpr std::int64_t kSampleFrom = 2'000'000;
constexpr std::int64_t kSampledRows = 100'000;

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
    if (!stage_reached_rows()) return Untold{"the change reaches too much of it for a slice to be quicker"};
    std::vector<Sql> fresh{duck::empty_select(columns)};
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      const Sql computed =
          sql("(FROM ({}) AS computed({}))", slicer.narrowed_to(duck_, slices_[i], inputs_), duck::identifiers(names_));
      fresh.push_back(sql("SELECT {} FROM ({}\n)", duck::identifiers(column_names(columns)),
                          duck::convert_query(in_slice(i, computed), analysed_.assignments)));
    }
    const lake::Edit edit = lake::least_edit(duck_, sql("temp.main.\"(edit)\""), sql("FROM temp.main.\"(reached)\""),
                                             all_of(fresh), columns);
    return ComputedSlice{stage_edit(job_, edit, columns), since.snapshot()};
  }

 private:
  std::optional<Untold> read_changes(const slice::Slicer& slicer, lake::Since& since) {
    std::map<RelationName, lake::TableChanges> by_table;
    for (slice::Origin origin = 0; origin < inputs_.size(); ++origin) {
      if (!slicer.reads(origin)) continue;
      const RelationName& table = slicer.uses()[origin].table;
      const lake::KnownEdit* known = task_.edits.contains(table) ? &task_.edits.at(table) : nullptr;
      if (!by_table.contains(table)) by_table[table] = since.changes(table, columns_read(slicer, table), true, known);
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

  /// The rows of `table`, which has the stored columns and `rowid`, that are in any slice.
  [[nodiscard]] Sql in_slices(const Sql& table) const {
    std::vector<Sql> parts{sql("FROM {} WHERE false", table)};
    for (std::size_t i = 0; i < slices_.size(); ++i) parts.push_back(in_slice(i, table));
    return all_of(parts);
  }

  /// Keeps the stored rows of the slices in a temporary table, unless they are too many. A large table's first rows
  /// tell that before all are read.
  bool stage_reached_rows() {
    const Sql all = sql("SELECT *, rowid FROM {}", job_.lake.table(task_.table.name));
    const std::int64_t total = task_.table.last->rows_total.value_or(0);
    const auto is_too_many = [&](std::int64_t reached) {
      const double share = reached > lake::kFewRows ? kLargestShareOfManyRows : kLargestShareOfFewRows;
      return task_.has_large_input && static_cast<double>(reached) > share * static_cast<double>(total);
    };
    if (total > kSampleFrom) {
      const Sql head = in_slices(sql("({} LIMIT {})", all, kSampledRows));
      const std::int64_t reached = duck_.integer(sql("SELECT count(*) FROM ({})", head));
      // Where they are all reached, the change may just be among the first rows.
      if (reached < kSampledRows && is_too_many(reached * (total / kSampledRows))) return false;
    }
    return !is_too_many(duck_.integer(sql("CREATE TEMP TABLE \"(reached)\" AS {}", in_slices(sql("({})", all)))));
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

SliceTask plan_slice(const Context& context, NodeId id, const WrittenSlices& written, duck::Connection& connection) {
  SliceTask task{*context.journal.state().find(context.node(id).name), bare_sql(context, id, std::nullopt, connection)};
  for (const NodeId input : context.reads_through_views(id)) {
    const lake::StoredTable* stored = context.readable(input);
    if (stored == nullptr || !stored->last) continue;
    task.has_large_input = task.has_large_input || stored->last->rows_total > lake::kFewRows;
    const auto* slice = written.contains(input) ? std::get_if<ComputedSlice>(written.at(input).get()) : nullptr;
    if (slice != nullptr && stored->last->snapshot) task.edits[stored->name] = {*stored->last->snapshot, slice->edit};
  }
  return task;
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
