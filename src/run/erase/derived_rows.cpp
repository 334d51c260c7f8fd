#include "run/erase/derived_rows.hpp"

#include "base/text.hpp"
#include "lake/row_checks.hpp"
#include "lake/windows.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;
using project::Names;

std::vector<lake::NamedWindow> built_windows(const Context& context, NodeId id, duck::Connection& connection) {
  const auto records = context.journal.state().windows.find(context.node(id).name.key());
  if (records == context.journal.state().windows.end()) return {};
  Instant until = context.time;
  for (const auto& record : records->second) until = std::max(until, record.window.end);
  const auto windows = lake::list_windows(connection, *context.strategy_as<project::strategy::Windowed>(id), until);
  const auto histories = lake::window_histories(windows, records->second);
  std::vector<lake::NamedWindow> built;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    if (histories[i].built != nullptr) built.push_back(windows[i]);
  }
  return built;
}

class Difference {
 public:
  Difference(const Context& context, NodeId id, duck::Connection& connection, Sql stored)
      : context_(context), id_(id), connection_(connection), stored_(std::move(stored)) {
    const analysis::NodeAnalysis& analysed = context.analysed(id);
    for (const auto& assignment : analysed.assignments) {
      const Column* given = find_column(analysed.binding->columns, assignment.from.name);
      if (given == nullptr || !analysed.binding->facts.columns.at(given - analysed.binding->columns.data()).is_volatile)
        compared_.push_back(assignment.to.name);
    }
  }

  void apply(const Sql& before) {
    if (compared_.empty()) return;
    lake::StagedRows after = stage_query(context_, id_, connection_);
    lake::StagedRows gone(connection_, less(before, after.table()));
    const Names key = project::describe(context_.strategy(id_)).key;
    if (gone.count() > 0) {
      key.empty() ? apply_by_rows(before, after.table(), gone.table()) : apply_by_key(key, after.table(), gone.table());
    }
    gone.drop();
    after.drop();
  }

 private:
  [[nodiscard]] Sql numbered(const Sql& table, duck::Pattern columns = "*") const {
    return sql("(SELECT {}, row_number() OVER (PARTITION BY {}) AS \"(n)\" FROM {})", sql(columns),
               duck::identifiers(compared_), table);
  }

  [[nodiscard]] Sql same_copy() const {
    return sql("{} AND a.\"(n)\" = b.\"(n)\"", lake::same_values(compared_, "a", "b"));
  }

  /// As multisets, by the columns that do not change from run to run.
  [[nodiscard]] Sql less(const Sql& left, const Sql& right) const {
    return sql("SELECT * EXCLUDE (\"(n)\") FROM {} a ANTI JOIN {} b ON {}", numbered(left), numbered(right),
               same_copy());
  }

  void apply_by_rows(const Sql& before, const Sql& after, const Sql& gone) {
    // Of what the query now gives, the rows that a run has yet to reach are left to it.
    Sql is_reached = sql("true");
    if (const auto cursor = project::describe(context_.strategy(id_)).cursor)
      is_reached = sql("{0} <= (SELECT max({0}) FROM {1})", Identifier{*cursor}, stored_);
    if (const auto* dynamic = context_.strategy_as<project::strategy::Dynamic>(id_))
      is_reached = sql("EXISTS (FROM {} s WHERE {})", stored_, lake::same_values({dynamic->column}, "s", "n"));
    lake::StagedRows came(connection_, sql("FROM ({}) n WHERE {}", less(after, before), is_reached));
    // A row that the query gives no more goes with all of its copies. Otherwise as many go as the query has lost.
    std::int64_t removed = connection_.integer(
        sql("DELETE FROM {} a USING (SELECT a.* FROM {} a ANTI JOIN {} b ON {}) b WHERE {}", stored_, gone, after,
            lake::same_values(compared_, "a", "b"), lake::same_values(compared_, "a", "b")));
    removed +=
        connection_.integer(sql("DELETE FROM {} WHERE rowid IN (SELECT \"(id)\" FROM {} a SEMI JOIN {} b ON {})",
                                stored_, numbered(stored_, "*, rowid AS \"(id)\""), numbered(gone), same_copy()));
    if (removed > 0) connection_.execute(sql("INSERT INTO {} BY NAME FROM {}", stored_, came.table()));
    came.drop();
  }

  void apply_by_key(const Names& key, const Sql& after, const Sql& gone) {
    const auto* merge = context_.strategy_as<project::strategy::Merge>(id_);
    const bool has_order = merge != nullptr && merge->latest_by;
    const Sql order = has_order ? sql("ORDER BY {} DESC NULLS LAST", Identifier{*merge->latest_by}) : Sql();
    const auto one_for_each_key = [&](const Sql& rows) {
      return sql("(FROM {} QUALIFY row_number() OVER (PARTITION BY {} {}) = 1)", rows, duck::identifiers(key), order);
    };
    // A stored row that is later than all that left came from none of them.
    const Sql matches =
        sql("{} AND {}", lake::same_values(key, "s", "g"),
            has_order ? sql("coalesce(s.{0} <= g.{0}, true)", Identifier{*merge->latest_by}) : sql("true"));
    connection_.execute(sql("DELETE FROM {} s USING (FROM {} g ANTI JOIN {} a ON {}) g WHERE {}", stored_,
                            one_for_each_key(gone), after, lake::same_values(key, "g", "a"), matches));
    const Names values = lake::without(compared_, key);
    if (values.empty()) return;
    // A merge has only a key's latest row. The others keep earlier ones, in which only the same values are replaced.
    const auto assign = [&](const std::string& name) {
      return merge != nullptr
                 ? sql("{0} = a.{0}", Identifier{name})
                 : sql("{0} = CASE WHEN s.{0} IS NOT DISTINCT FROM g.{0} THEN a.{0} ELSE s.{0} END", Identifier{name});
    };
    connection_.execute(sql("UPDATE {} s SET {} FROM {} g JOIN {} a ON {} WHERE {}", stored_,
                            duck::join_each(values, assign), one_for_each_key(gone), one_for_each_key(after),
                            lake::same_values(key, "g", "a"), matches));
  }

  const Context& context_;
  NodeId id_;
  duck::Connection& connection_;
  Sql stored_;
  Names compared_;
};

}  // namespace

lake::StagedRows stage_query(const Context& context, NodeId id, duck::Connection& connection) {
  Columns provided;
  for (const auto& assignment : context.analysed(id).assignments) provided.push_back(assignment.to);
  lake::StagedRows staged(connection, duck::empty_select(provided));
  const auto add = [&](const RunnableSql& script) {
    set_up(connection, script);
    connection.execute(sql("INSERT INTO {} BY NAME SELECT * FROM ({}\n)", staged.table(), script.query));
    clean_up(connection, script);
  };
  if (!context.traits(id).has_windows) {
    add(model_sql(context, id));
    return staged;
  }
  for (const auto& spans : window_statements(context, id, built_windows(context, id, connection), connection))
    add(windowed_sql(context, id, spans, connection));
  return staged;
}

void apply_difference(const Context& context, NodeId id, duck::Connection& connection, const Sql& stored,
                      const Sql& before) {
  Difference(context, id, connection, stored).apply(before);
}

}  // namespace hw::run
