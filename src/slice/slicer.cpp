#include "slice/slicer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "duck/bind.hpp"
#include "duck/lexer.hpp"
#include "duck/macro_expansion.hpp"
#include "duck/references.hpp"
#include "duck/table_replacement.hpp"
#include "lineage/plan_resolver.hpp"

namespace hw::slice {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

/// Views that each read the one before twice double it.
constexpr std::size_t kMostUses = 200;
constexpr std::size_t kMostViews = 200;
constexpr std::size_t kMostCandidates = 12;

std::string stand_in(Origin origin) { return fmt::format("(input {})", origin); }

/// Writes out a query's views, and gives each table that it names a stand-in of its own.
class StandIns {
 public:
  StandIns(duck::Connection& connection, const Lookup& lookup) : connection_(connection), lookup_(lookup) {}
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() {
    try {
      for (const auto& name : names) connection_.execute(sql("DROP TABLE IF EXISTS temp.main.{}", Identifier{name}));
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): they end with the connection too
    }
  }

  Sql put_in(const Sql& query) {
    return duck::replace_tables(connection_, query, [&](const RelationName& name) {
      if (uses.size() >= kMostUses || views_ >= kMostViews) obstacle = {"a query that names this many tables", ""};
      if (obstacle) return duck::to_sql(name);
      Named named = lookup_(name);
      if (const auto* view = std::get_if<Sql>(&named)) {
        ++views_;
        return sql("({}\n)", put_in(*view));
      }
      if (auto* problem = std::get_if<Obstacle>(&named)) {
        obstacle = std::move(*problem);
        return duck::to_sql(name);
      }
      names.push_back(stand_in(uses.size()));
      uses.push_back({name, std::get<Columns>(named)});
      connection_.execute(
          sql("CREATE TEMP TABLE {} ({})", Identifier{names.back()}, duck::column_definitions(uses.back().read)));
      return duck::to_sql(Identifier{names.back()});
    });
  }

  std::vector<Use> uses;
  std::vector<std::string> names;
  std::optional<Obstacle> obstacle;

 private:
  duck::Connection& connection_;
  const Lookup& lookup_;
  std::size_t views_ = 0;
};

bool has_word(const Sql& text, std::string_view word) {
  return std::ranges::any_of(duck::tokenize(text.text()), [&](const duck::Token& token) { return token.is(word); });
}

/// Leaves in each use only the columns that lineage proves are read.
std::optional<Obstacle> keep_read_columns(const duck::Bound& bound, StandIns& tables) {
  const lineage::QueryFacts facts = lineage::resolve_query(
      bound, [&](std::string_view, std::string_view, std::string_view table) -> std::optional<lineage::ScannedTable> {
        const auto found = std::ranges::find(tables.names, table);
        if (found == tables.names.end()) return std::nullopt;
        return lineage::ScannedTable{*found, &tables.uses[found - tables.names.begin()].read};
      });
  if (facts.volatile_rows || std::ranges::any_of(facts.columns, &lineage::ColumnFacts::is_volatile)) {
    return Obstacle{"the clock, a sample or a volatile function, such as now() or random()", ""};
  }
  std::vector<lineage::Input> read = facts.influences;
  std::optional<std::string> opaque = facts.opaque_rows;
  for (const auto& column : facts.columns) {
    const auto& inputs = lineage::inputs_of(column.origin);
    read.insert(read.end(), inputs.begin(), inputs.end());
    if (const auto* unknown = std::get_if<lineage::Opaque>(&column.origin)) opaque = unknown->reason;
  }
  if (opaque) return Obstacle{fmt::format("opaque lineage ({})", *opaque), ""};
  for (Origin origin = 0; origin < tables.uses.size(); ++origin) {
    std::erase_if(tables.uses[origin].read, [&](const Column& column) {
      return std::ranges::none_of(read, [&](const lineage::Input& input) {
        return input.relation == tables.names[origin] && iequals(input.column, column.name);
      });
    });
  }
  return std::nullopt;
}

/// Which bound of the window a constant stands for.
std::optional<std::size_t> window_bound(const std::vector<std::string>& window, const Expression& part) {
  if (part.form != duck::typed::Form::Cast || !part.arguments.at(0).constant) return std::nullopt;
  const auto found = std::ranges::find(window, *part.arguments[0].constant);
  return found == window.end() ? std::nullopt : std::optional<std::size_t>(found - window.begin());
}

}  // namespace

std::variant<Slicer, Obstacle> Slicer::of(duck::Connection& connection, const Query& query, const Lookup& lookup) {
  Slicer slicer;
  try {
    // Writing a macro out goes through DuckDB's printer, so it is done only where that shows a table.
    const bool hides_tables = std::ranges::any_of(query.macros, [](const Sql& macro) {
      return has_word(macro, "table") || has_word(macro, "select") || has_word(macro, "from");
    });
    StandIns tables(connection, lookup);
    slicer.text_ = tables.put_in(hides_tables ? duck::expand_macros(connection, query.text, query.macros) : query.text);
    if (tables.obstacle) return *tables.obstacle;
    const auto collates = [](const Sql& text) { return has_word(text, "collate"); };
    if (collates(slicer.text_) || std::ranges::any_of(query.macros, collates))
      return Obstacle{"a collation", "collate"};

    const duck::BindResult result = duck::bind_queries(connection, {slicer.text_}).at(0);
    if (const auto* problem = std::get_if<duck::SqlError>(&result)) throw duck::QueryFailure(*problem);
    const auto& bound = std::get<duck::Bound>(result);
    slicer.columns_ = bound.columns;
    const duck::typed::Operator plan = duck::typed::read_plan(connection, slicer.text_);
    auto steps = read_steps(plan, tables.names, [&](const Expression& part) {
      return window_bound(query.window, part) ? std::optional(Expression{.type = part.type}) : std::nullopt;
    });
    if (const auto* obstacle = std::get_if<Obstacle>(&steps)) return *obstacle;
    if (const auto obstacle = keep_read_columns(bound, tables)) return *obstacle;
    slicer.steps_ = std::move(std::get<Steps>(steps));
    slicer.uses_ = tables.uses;
    slicer.window_ = query.window;
    if (!query.window.empty()) {
      slicer.with_window_ = std::get<Steps>(read_steps(plan, tables.names, [](const auto&) { return std::nullopt; }));
    }
  } catch (const Failure& failure) {
    throw_if_interrupted();
    const std::string message = failure.what();
    return Obstacle{fmt::format("SQL that cannot be taken apart ({})", message.substr(0, message.find('\n'))), ""};
  }
  return slicer;
}

Expression Slicer::output(std::size_t position) const { return column_at(position, columns_.at(position).type); }

std::variant<Slice, Obstacle> Slicer::slice(Origin origin, const std::vector<bool>& is_stored,
                                            const std::vector<InputRows>& inputs) const {
  const Step& root = *steps_.root;
  const auto follow = [&](Origin from, std::size_t column, Effort effort) {
    return reach(root, from, {output(column)}, inputs, effort);
  };
  const auto followed = [&](std::vector<std::size_t> outputs, Effort effort, bool& has_join_key) {
    std::erase_if(outputs, [&](std::size_t column) {
      const auto reached = follow(origin, column, effort);
      has_join_key = has_join_key || (reached && reached->has_join_key);
      return !reached || !reached->follows_rows;
    });
    return outputs;
  };
  std::vector<std::size_t> outputs;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (is_stored.at(i) && has_exact_equality(columns_[i].type)) outputs.push_back(i);
  }
  bool unused = false;
  if (outputs = followed(outputs, Effort::Joins, unused); outputs.empty()) return obstacle_to(root, origin);

  // Where ties can fall either way, two slices that shared a partition might each see them fall otherwise.
  for (std::size_t i = 0; i < steps_.tie_breakers.size(); ++i) {
    if (!reads(uses_.size() + i)) continue;
    std::erase_if(outputs, [&](std::size_t column) { return !follow(uses_.size() + i, column, Effort::OneValue); });
    if (!outputs.empty()) continue;
    const Obstacle& breaker = steps_.tie_breakers[i];
    return Obstacle{breaker.construct +
                        ", whose ties can fall either way, while no column of the result keeps each of "
                        "its groups together",
                    breaker.keyword};
  }

  bool has_join_key = false;
  if (auto direct = followed(outputs, Effort::ChangedRows, has_join_key); has_join_key && !direct.empty()) {
    outputs = std::move(direct);
  }
  std::size_t kept = 0;
  std::erase_if(outputs, [&](std::size_t i) { return ++kept > kMostCandidates && !is_on_calendar(columns_[i].type); });
  for (; !outputs.empty(); outputs.pop_back()) {
    Expressions wanted;
    for (const std::size_t column : outputs) wanted.push_back(output(column));
    if (auto reached = reach(root, origin, wanted, inputs, Effort::Joins)) return Slice{outputs, std::move(*reached)};
  }
  return obstacle_to(root, origin);
}

Sql Slicer::narrowed_to(duck::Connection& connection, const Keys& keys, const std::vector<InputRows>& inputs) const {
  std::vector<Term> terms;
  for (const KeyColumn& key : keys.columns) terms.push_back({output(key.output), terms.size()});
  auto narrowed = narrow(*steps_.root, terms, false);
  std::map<std::string, Sql> tables;
  for (Origin origin = 0; origin < uses_.size(); ++origin)
    tables[stand_in(origin)] =
        sql("(SELECT t.* FROM {})", rows_for_keys(inputs.at(origin).table, narrowed[origin], keys));
  // As CTEs, DuckDB would take them for correlated in a correlated subquery, and refuse a semi, anti or full join
  // there.
  return sql("{}\n",
             duck::replace_tables(connection, text_, [&](const RelationName& name) { return tables.at(name.table); }));
}

std::optional<Reached> Slicer::values_reached(Origin origin, std::size_t column,
                                              const std::vector<InputRows>& inputs) const {
  return reach(*steps_.root, origin, {output(column)}, inputs, Effort::Windows);
}

std::optional<Sql> Slicer::window_filter(Origin origin) const {
  const Narrowed narrowed = narrow(*with_window_.root, {}, true)[origin];
  const std::size_t width = narrowed.columns.size();
  std::vector<Sql> paths;
  for (const auto& terms : narrowed.paths) {
    std::vector<Sql> conditions;
    for (const Term& term : terms) {
      const Expression condition = rewritten(term.value, [&](const Expression& part) {
        const auto bound = window_bound(window_, part);
        return bound ? std::optional(column_at(width + *bound, part.type)) : std::nullopt;
      });
      bool is_read = true;
      const Sql written = write_sql(condition, [&](std::size_t column) {
        if (column >= width) return column == width ? sql("w.start") : sql("w.end");
        is_read = is_read && find_column(uses_[origin].read, narrowed.columns[column]) != nullptr;
        return sql("t.{}", Identifier{narrowed.columns[column]});
      });
      if (is_read && reads_columns(condition, width)) conditions.push_back(written);
    }
    if (conditions.empty()) return std::nullopt;
    paths.push_back(duck::join(conditions, " AND "));
  }
  return paths.empty() ? std::nullopt : std::optional(duck::join(paths, " OR "));
}

}  // namespace hw::slice
