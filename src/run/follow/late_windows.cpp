#include "run/follow/late_windows.hpp"

#include <algorithm>
#include <set>

#include "analysis/writes/evolution.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "lake/difference.hpp"
#include "lake/renamed_columns.hpp"
#include "run/follow/model_slicer.hpp"
#include "run/write/admission.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;
using Cause = lake::LateWindow::Cause;
using Positions = std::set<std::size_t>;

/// No model is likely to name these, so they can be told from its own constants.
constexpr lake::Window kStandInWindow{Instant(std::chrono::microseconds(123'456'789'012'345)),
                                      Instant(std::chrono::microseconds(123'456'789'012'346))};

/// The stored table's columns under the names that its next write gives them.
std::vector<lake::RenamedStored> as_renamed(const Context& context, NodeId id) {
  return lake::after_renames(analysis::stored_table(context.journal.state(), context.node(id))->columns,
                             context.node(id).write.renamed_columns, context.analysed(id).table_columns);
}

Columns written_of(const Columns& stored, const analysis::NodeAnalysis& analysed) {
  Columns columns;
  for (const auto& assignment : analysed.assignments) {
    if (const Column* column = find_column(stored, assignment.to.name)) columns.push_back(*column);
  }
  return columns;
}

Sql renamed_rows(const Context& context, NodeId id, const lake::Lake& lake) {
  const auto value = [](const lake::RenamedStored& each) {
    return sql("coalesce({}) AS {}", duck::identifiers(column_names(each.from)), Identifier{each.column.name});
  };
  const Sql table = lake.table(analysis::stored_table(context.journal.state(), context.node(id))->name);
  if (context.node(id).write.renamed_columns.empty()) return sql("FROM {}", table);
  return sql("SELECT {} FROM {}", duck::join_each(as_renamed(context, id), value), table);
}

class WindowChecker {
 public:
  WindowChecker(const Context& context, NodeId id, const Decision& decision, const lake::Lake& lake)
      : context_(context),
        id_(id),
        options_(*context.strategy_as<project::strategy::Windowed>(id)),
        states_(decision.window_states),
        now_(decision.assessment->fingerprint),
        before_(last_check(context, id)),
        lake_(lake),
        duck_(lake.connect()) {}

  lake::WindowCheck run() {
    duck_.execute(sql("SET SESSION TimeZone = {}", duck::Literal{options_.timezone}));
    list_windows();
    duck_.execute(sql("BEGIN"));
    const lake::SnapshotId snapshot = lake::Since(lake_, duck_, 0).snapshot();
    try {
      find_suspects();
    } catch (const duck::QueryFailure&) {
      // The query's filters were applied to rows that it may never apply them to.
      throw_if_interrupted();
      duck_.rollback();
      suspect_all();
    }
    return {context_.journal.state().last_sequence, snapshot, now_.inputs, confirm()};
  }

 private:
  struct Suspect {
    Cause cause = Cause::Changed;
    std::string input;
    /// Nothing shows whether old rows were trimmed, so a window that would be left empty is taken for an only copy.
    bool is_blind = false;
    /// It may differ whatever its inputs did, and `@on_logic_change` has spoken for that.
    bool has_older_logic = false;
  };

  [[nodiscard]] bool is_open_to_doubt(const WindowState& state) const {
    return state.is_kept() && state.built->fingerprint.inputs != now_.inputs;
  }

  void list_windows() {
    std::vector<Sql> starts;
    std::vector<Sql> ends;
    for (const auto& state : states_) {
      starts.push_back(duck::to_sql(state.named.window.start.time_since_epoch().count()));
      ends.push_back(duck::to_sql(state.named.window.end.time_since_epoch().count()));
    }
    const auto times = [](const std::vector<Sql>& counts) {
      return sql("make_timestamptz(unnest(CAST({} AS BIGINT[])))",
                 duck::Literal{"[" + duck::join(counts).text() + "]"});
    };
    duck_.execute(
        sql("CREATE TEMP TABLE \"(windows)\" AS SELECT unnest(range({})) AS position, {} AS start, {} AS \"end\"",
            states_.size(), times(starts), times(ends)));
  }

  Positions positions(const Sql& query) {
    Positions found;
    for (const duck::Row& row : duck_.query(query).rows) found.insert(row.integer(0));
    return found;
  }

  Positions windows_holding(const Sql& rows, const Sql& column) {
    const bool has_zone =
        find_column(context_.analysed(id_).table_columns, options_.column)->type.id == TypeId::TimestampTz;
    return positions(
        sql("SELECT DISTINCT w.position FROM (SELECT DISTINCT CAST({} AS TIMESTAMPTZ) AS moment FROM ({}\n)) v "
            "ASOF JOIN \"(windows)\" w ON v.moment >= w.start WHERE v.moment < w.end",
            has_zone ? column : sql("CAST({} AS TIMESTAMP)", column), rows));
  }

  void suspect(std::size_t position, const Suspect& why) {
    if (!is_open_to_doubt(states_[position])) return;
    // It follows a partitioned input already, and only the loss of its rows would stop that.
    const bool is_due = states_[position].kind == WindowState::Kind::Stale && states_[position].late == nullptr;
    if (is_due && why.cause != Cause::OnlyCopy && !why.is_blind) return;
    Suspect& known = suspects_.emplace(position, why).first->second;
    const bool is_stronger = why.cause > known.cause;
    known = {std::max(why.cause, known.cause), is_stronger ? why.input : known.input, why.is_blind || known.is_blind,
             why.has_older_logic && known.has_older_logic};
  }

  void suspect_all(Suspect why) {
    for (std::size_t i = 0; i < states_.size(); ++i) {
      why.has_older_logic = states_[i].built != nullptr && states_[i].built->fingerprint.logic != now_.logic;
      suspect(i, why);
    }
  }

  void suspect_all() {
    const auto& seen = before_ != nullptr ? before_->inputs : context_.continued(id_)->last->fingerprint.inputs;
    Suspect why{Cause::Rebuilt};
    for (const NodeId input : context_.analysed(id_).inputs) {
      const std::string name = context_.node(input).name.str();
      if (seen.contains(name) && seen.at(name) == now_.inputs.at(name)) continue;
      why.input = name;
      if (!context_.traits(input).has_windows) why.cause = Cause::Changed;
    }
    if (why.input.empty()) why.cause = Cause::Changed;
    why.is_blind = why.cause == Cause::Changed;
    suspect_all(why);
  }

  bool was_erased_since(std::int64_t sequence) {
    return !context_.journal.state().erasures.empty() &&
           duck_.integer(sql("SELECT count(*) FROM {} WHERE operation = 'erase' AND sequence > {}",
                             lake_.bookkeeping("writes"), sequence)) > 0;
  }

  /// The snapshot at which every window was right, or known to be late.
  std::optional<lake::SnapshotId> base() {
    const lake::WriteRecord& last = *context_.continued(id_)->last;
    // An erasure that was cut short has left that snapshot, beside which its rows would look trimmed.
    if (was_erased_since(before_ != nullptr ? before_->sequence : last.sequence)) return std::nullopt;
    const auto is_of_last = [&](const WindowState& state) {
      return !state.is_kept() || state.built->fingerprint.inputs == last.fingerprint.inputs;
    };
    if (before_ == nullptr) {
      const bool is_plain = last.operation != "rollback" && std::ranges::all_of(states_, is_of_last);
      return is_plain ? lake::snapshot_seen_by(lake_, duck_, last) : std::nullopt;
    }
    for (std::size_t i = 0; i < states_.size(); ++i) {
      const lake::WindowRecord* built = states_[i].built;
      if (built != nullptr && built->sequence > before_->sequence && built->fingerprint.inputs != before_->inputs) {
        suspect(i, {.is_blind = true});
      }
    }
    const bool is_kept = duck_.integer(sql("SELECT count(*) FROM {} WHERE snapshot_id = {}",
                                           lake_.metadata("ducklake_snapshot"), before_->snapshot)) > 0;
    return is_kept ? std::optional(before_->snapshot) : std::nullopt;
  }

  void find_suspects() {
    const auto from = base();
    if (!from || !context_.analysed(id_).binding->files.empty()) return suspect_all();
    lake::Since since(lake_, duck_, *from);
    const RunnableSql script =
        runnable(context_.analysis->compiler->compile(context_.node(id_), analysis::window_variables(kStandInWindow)));
    const MaybeSlicer made = stored_slicer(lake_, duck_, since, script, kStandInWindow);
    clean_up(duck_, script);
    const auto* slicer = std::get_if<slice::Slicer>(&made);
    if (slicer == nullptr) return suspect_all();

    std::vector<slice::InputRows> inputs = input_rows(*slicer, &lake_);
    std::map<RelationName, lake::TableChanges> by_table;
    for (slice::Origin origin = 0; origin < inputs.size(); ++origin) {
      if (!slicer->reads(origin)) continue;
      const RelationName& table = slicer->uses()[origin].table;
      if (!by_table.contains(table)) by_table[table] = since.changes(table, columns_read(*slicer, table), false);
      if (std::holds_alternative<lake::Untold>(by_table[table])) return suspect_all();
      if (const auto* rows = std::get_if<lake::ChangedRows>(&by_table[table])) inputs[origin].changes = rows->table;
    }
    for (slice::Origin origin = 0; origin < inputs.size(); ++origin) {
      if (inputs[origin].changes) follow(*slicer, origin, inputs);
    }
  }

  [[nodiscard]] std::optional<slice::Reached> values_reached(const slice::Slicer& slicer, slice::Origin origin,
                                                             const std::vector<slice::InputRows>& inputs) const {
    const Columns& columns = context_.analysed(id_).binding->columns;
    const auto output = static_cast<std::size_t>(find_column(columns, options_.column) - columns.data());
    return stored_as_computed(context_.analysed(id_)).at(output) ? slicer.values_reached(origin, output, inputs)
                                                                 : std::nullopt;
  }

  /// The columns that tell a row's age: the dates that the partition column needs, or else whatever it needs.
  [[nodiscard]] Columns ages(const slice::Slicer& slicer, slice::Origin origin,
                             std::vector<slice::InputRows> inputs) const {
    Columns needed = slicer.uses()[origin].read;
    const auto all = inputs[origin].columns;
    std::erase_if(needed, [&](const Column& column) {
      std::erase(inputs[origin].columns = all, column.name);
      return !slice::has_exact_equality(column.type) || values_reached(slicer, origin, inputs).has_value();
    });
    Columns dates = needed;
    std::erase_if(dates, [](const Column& column) { return !slice::is_on_calendar(column.type); });
    return dates.empty() ? needed : dates;
  }

  /// A condition that a changed row was trimmed: it went, its age has fewer rows than before, and no older row has
  /// stayed or been corrected.
  Sql is_trimmed(const slice::InputRows& input, const Column& age) {
    const Identifier name{age.name};
    const Sql by_age = sql("SELECT {0} AS age, sum({1}) AS net, sum(greatest({1}, 0)) AS added FROM {2} GROUP BY 1",
                           name, lake::kSurplus, *input.changes);
    if (duck_.integer(sql("SELECT count(*) FROM ({}) WHERE net < 0", by_age)) == 0) return sql("false");
    const Sql trimmed = sql("temp.main.{}", Identifier{"trimmed_" + random_id()});
    duck_.execute(sql(
        "CREATE TEMP TABLE {0} AS WITH changed AS ({1}), held AS NOT MATERIALIZED (SELECT {2} AS age FROM {3}), "
        "lasting AS (SELECT min(age) AS age FROM held ANTI JOIN changed USING (age) UNION ALL SELECT age FROM changed "
        "JOIN (SELECT age, count(*) AS n FROM held SEMI JOIN changed USING (age) GROUP BY 1) USING (age) "
        "WHERE n > added OR (net >= 0 AND added > net)) "
        "SELECT age FROM changed WHERE net < 0 AND age <= coalesce((SELECT min(age) FROM lasting), age)",
        trimmed, by_age, name, input.table));
    return sql("coalesce({} < 0 AND {} IN (FROM {}), false)", lake::kSurplus, name, trimmed);
  }

  /// The windows that these changed rows can reach. Nothing where that may be any.
  std::optional<Positions> reached_by(const slice::Slicer& slicer, slice::Origin origin,
                                      std::vector<slice::InputRows> inputs, const Sql& rows) {
    if (duck_.integer(sql("SELECT count(*) FROM {}", rows)) == 0) return Positions();
    // The other rows of this table are looked up as they are and as they were, so they stay among its rows.
    inputs[origin].table =
        sql("(SELECT {0} FROM {1} UNION ALL SELECT {0} FROM {2})", duck::identifiers(inputs[origin].columns),
            inputs[origin].table, *inputs[origin].changes);
    inputs[origin].changes = rows;
    std::optional<Positions> found;
    const auto reached = values_reached(slicer, origin, inputs);
    const auto has_rows = [&](const Sql& query) { return duck_.integer(sql("SELECT count(*) FROM ({})", query)) > 0; };
    if (reached && std::ranges::none_of(reached->unless, has_rows)) found = windows_holding(reached->values, sql("c0"));
    if (const auto filter = slicer.window_filter(origin)) {
      Positions passed = positions(sql("SELECT w.position FROM \"(windows)\" w SEMI JOIN {} t ON {}", rows, *filter));
      if (found) std::erase_if(passed, [&](std::size_t position) { return !found->contains(position); });
      found = std::move(passed);
    }
    return found;
  }

  void follow(const slice::Slicer& slicer, slice::Origin origin, const std::vector<slice::InputRows>& inputs) {
    const RelationName& table = slicer.uses()[origin].table;
    const auto builder = analysis::find_builder(context_.project, table);
    const Cause cause = builder && context_.traits(*builder).has_windows ? Cause::Rebuilt : Cause::Changed;
    // A partitioned input loses rows only when it is told to.
    const bool may_trim = cause == Cause::Changed || context_.node(*builder).write.keep;
    const Columns columns = may_trim ? ages(slicer, origin, inputs) : Columns();
    const Sql trimmed =
        columns.empty()
            ? sql("false")
            : duck::join_each(columns, [&](const Column& age) { return is_trimmed(inputs[origin], age); }, " OR ");
    const auto mark = [&](const Sql& condition, const Suspect& why) {
      const auto found =
          reached_by(slicer, origin, inputs, sql("(FROM {} WHERE {})", *inputs[origin].changes, condition));
      if (!found) return suspect_all(why);
      for (const std::size_t position : *found) suspect(position, why);
    };
    if (inputs[origin].columns.empty()) return suspect_all({cause, table.str(), may_trim});
    mark(sql("NOT ({})", trimmed), {cause, table.str(), may_trim && columns.empty()});
    mark(trimmed, {Cause::OnlyCopy, table.str()});
  }

  /// Since the window was built, or last found right.
  [[nodiscard]] bool was_input_written_since(const lake::WindowRecord& built) const {
    const std::int64_t seen = std::max(built.sequence, before_ != nullptr ? before_->sequence : 0);
    return std::ranges::any_of(context_.reads_through_views(id_), [&](NodeId input) {
      const lake::StoredTable* table = context_.readable(input);
      return table != nullptr && !table->is_view &&
             (!table->last || table->changed_outside || table->last->sequence > seen);
    });
  }

  std::vector<lake::LateWindow> confirm() {
    std::vector<WindowState> windows;
    for (const auto& [position, why] : suspects_) windows.push_back(states_[position]);
    const bool is_blind = std::ranges::any_of(suspects_, [](const auto& entry) { return entry.second.is_blind; });
    const Sql column = duck::to_sql(Identifier{options_.column});
    Positions differing;
    Positions filled;
    compare_windows(context_, id_, windows, lake_, duck_, [&](const Sql& difference, const Sql& fresh) {
      Positions found = windows_holding(difference, column);
      if (is_blind && !found.empty()) filled.merge(windows_holding(fresh, column));
      differing.merge(found);
    });

    std::vector<lake::LateWindow> late;
    for (std::size_t i = 0; i < states_.size(); ++i) {
      const lake::LateWindow* known = states_[i].late;
      const auto why = suspects_.find(i);
      // It was built from the very inputs that there are now.
      if (states_[i].built == nullptr || states_[i].built->fingerprint.inputs == now_.inputs) continue;
      // The run is about to build it. If it does not get that far, the next must, recent or not.
      if (!states_[i].is_kept()) {
        late.push_back({states_[i].named.window, Cause::Rebuilt, "", context_.journal.state().last_sequence});
        continue;
      }
      if (why != suspects_.end() && !differing.contains(i)) continue;
      if (why == suspects_.end() || (known != nullptr && known->cause == Cause::OnlyCopy)) {
        if (known != nullptr) late.push_back(*known);
        continue;
      }
      const Cause cause = why->second.is_blind && !filled.contains(i) ? Cause::OnlyCopy : why->second.cause;
      if (cause != Cause::OnlyCopy && why->second.has_older_logic) {
        if (known != nullptr) {
          late.push_back(*known);
        } else if (was_input_written_since(*states_[i].built)) {
          late.push_back({states_[i].named.window, Cause::Changed, "", context_.journal.state().last_sequence});
        }
        continue;
      }
      late.push_back({states_[i].named.window, cause, why->second.input, context_.journal.state().last_sequence});
    }
    return late;
  }

  const Context& context_;
  NodeId id_;
  const project::strategy::Windowed& options_;
  const std::vector<WindowState>& states_;
  const lake::Fingerprint& now_;
  const lake::WindowCheck* before_;
  const lake::Lake& lake_;
  duck::Connection duck_;
  std::map<std::size_t, Suspect> suspects_;  ///< by position in `states_`
};

}  // namespace

lake::WindowCheck check_windows(const Context& context, NodeId id, const Decision& decision, const lake::Lake& lake) {
  return WindowChecker(context, id, decision, lake).run();
}

Columns compared_columns(const Context& context, NodeId id) {
  return written_of(analysis::stored_table(context.journal.state(), context.node(id))->columns, context.analysed(id));
}

Sql difference_from_query(const Context& context, NodeId id, const Sql& stored, const Sql& fresh,
                          const Columns& columns) {
  const auto& last = analysis::stored_table(context.journal.state(), context.node(id))->last;
  const auto named = project::named_columns(context.strategy(id));
  Columns founding;
  std::vector<Sql> lacks;
  for (const Column& column : columns) {
    const bool was_added = last && !last->founding_columns.empty() &&
                           !contains_name(last->founding_columns, column.name) && !contains_name(named, column.name);
    was_added ? lacks.push_back(sql("{} IS NULL", Identifier{column.name})) : founding.push_back(column);
  }
  Sql all = lake::difference_beyond_rounding(stored, fresh, columns);
  if (lacks.empty() || founding.empty()) return all;
  const Sql is_older = sql("{} < 0 AND ({})", lake::kSurplus, duck::join(lacks, " OR "));
  return sql(
      "WITH \"(all)\" AS MATERIALIZED ({0}) SELECT {1}, {2} FROM \"(all)\" WHERE {2} < 0 AND NOT ({3}) UNION ALL FROM "
      "({4})",
      all, duck::identifiers(column_names(founding)), lake::kSurplus, is_older,
      lake::difference_beyond_rounding(sql("FROM \"(all)\" WHERE {}", is_older),
                                       sql("FROM \"(all)\" WHERE {} > 0", lake::kSurplus), founding));
}

void compare_windows(const Context& context, NodeId id, const std::vector<WindowState>& windows, const lake::Lake& lake,
                     duck::Connection& connection,
                     const std::function<void(const Sql& difference, const Sql& fresh)>& each) {
  const std::string& timezone = context.strategy_as<project::strategy::Windowed>(id)->timezone;
  connection.execute(sql("SET SESSION TimeZone = {}", duck::Literal{timezone}));
  const Sql table = renamed_rows(context, id, lake);
  Columns stored_columns;
  for (const auto& each : as_renamed(context, id)) stored_columns.push_back(each.column);
  const Columns columns = written_of(stored_columns, context.analysed(id));
  std::map<bool, std::vector<lake::NamedWindow>> by_logic;
  for (const WindowState& state : windows) {
    by_logic[state.built != nullptr && state.built->fingerprint.logic == context.analysed(id).logic.hex()].push_back(
        state.named);
  }
  for (const auto& [has_every_column, alike] : by_logic) {
    for (const auto& run : window_statements(context, id, alike, connection)) {
      RunnableSql script = windowed_sql(context, id, run, connection);
      script.query = admitted(context, id, script.query);
      const Sql stored = within(context, id, table, {run.front().start, run.back().end}, connection);
      set_up(connection, script);
      each(has_every_column ? lake::difference_beyond_rounding(stored, script.query, columns)
                            : difference_from_query(context, id, stored, script.query, columns),
           script.query);
      clean_up(connection, script);
    }
  }
}

}  // namespace hw::run
