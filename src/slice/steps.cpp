#include "slice/steps.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "lineage/plan/functions.hpp"

namespace hw::slice {
namespace {

using duck::typed::Form;
using duck::typed::Operator;

constexpr std::size_t kMostVisits = 4000;
constexpr const char* kMark = "the answer of IN or EXISTS";

template <class Kind>
StepPtr make_step(Kind kind, std::vector<StepPtr> children, std::size_t width, std::optional<Origin> origin = {}) {
  Step step{std::move(kind), std::move(children), width};
  if (origin) step.origins.insert(*origin);
  for (const auto& child : step.children) {
    step.origins.insert(child->origins.begin(), child->origins.end());
    step.visits = std::min(step.visits + child->visits, kMostVisits + 1);
  }
  return std::make_shared<const Step>(std::move(step));
}

/// A column's type is known only where an expression reads it, so a copy has none until then.
Expressions copies(std::size_t count) {
  Expressions columns;
  for (std::size_t i = 0; i < count; ++i) columns.push_back(column_at(i, {}));
  return columns;
}

/// `columns`, and then unknown ones up to `width`.
StepPtr mapped(Expressions columns, StepPtr child, std::size_t width) {
  columns.resize(width);
  return make_step(Map{std::move(columns)}, {std::move(child)}, width);
}

void add_equality(Join& join, std::size_t left_width, const Expression& condition) {
  const bool matches_null = condition.name == "COMPARE_NOT_DISTINCT_FROM";
  if (condition.form != Form::Operator || (!matches_null && condition.name != "COMPARE_EQUAL")) return;
  for (const std::size_t left : {0U, 1U}) {
    const Expression& a = condition.arguments.at(left);
    const Expression& b = condition.arguments.at(1 - left);
    if (!can_write(a) || !can_write(b) || !has_exact_equality(a.type) || !has_exact_equality(b.type)) return;
    if (!reads_columns(a) || !reads_columns(b) || reads_columns(a, left_width) || reads_columns(b, 0, left_width)) {
      continue;
    }
    join.equalities.push_back({{a, shifted(b, -static_cast<std::ptrdiff_t>(left_width))}, matches_null});
  }
}

/// `step`, of whose rows a filter keeps only those that meet `condition`. That tells a join in a comma list what it
/// matches on, and an IN that NULL and false come to the same.
StepPtr knowing(const StepPtr& step, const Expression& condition) {
  Step result = *step;
  if (std::holds_alternative<Filter>(step->kind)) {
    result.children[0] = knowing(step->children[0], condition);
  } else if (const auto* map = std::get_if<Map>(&step->kind)) {
    const Expression below = substituted(condition, map->columns);
    if (below.form == Form::Unknown && below.name == kMark) {
      Step join = *step->children[0];
      Join& in = std::get<Join>(join.kind);
      in.notices_null = false;
      in.equalities.insert(in.equalities.end(), in.unless_null_is_noticed.begin(), in.unless_null_is_noticed.end());
      result.children[0] = std::make_shared<const Step>(std::move(join));
    } else if (can_write(below)) {
      result.children[0] = knowing(step->children[0], below);
    }
  } else if (auto* join = std::get_if<Join>(&result.kind)) {
    const std::size_t split = step->children[0]->width;
    if (!reads_columns(condition, split) && !join->keeps[1]) {
      result.children[0] = knowing(step->children[0], condition);
    } else if (!reads_columns(condition, 0, split) && !join->keeps[0]) {
      result.children[1] = knowing(step->children[1], shifted(condition, -static_cast<std::ptrdiff_t>(split)));
    } else if (!join->keeps[0] && !join->keeps[1]) {
      add_equality(*join, split, condition);
    }
  } else {
    return step;
  }
  return std::make_shared<const Step>(std::move(result));
}

bool depends_on_order(const Expression& call) {
  using lineage::walk::Order;
  const Order order = lineage::walk::aggregate_traits(call.name).order;
  const auto is_sorted_by = [&](const Expression& argument) {
    return !reads_columns(argument) ||
           std::ranges::any_of(call.orders, [&](const auto& sort) { return is_same(sort.key, argument); });
  };
  const auto counts_rows = [](const std::string& end) { return end.ends_with("_ROWS"); };
  return call.form == Form::Unknown || order == Order::Ties || std::ranges::any_of(call.frame, counts_rows) ||
         (order == Order::Matters && !std::ranges::all_of(call.arguments, is_sorted_by));
}

std::optional<Sweep> sweep_of(const Expression& window) {
  const bool looks_ahead =
      contains_name({"WINDOW_LEAD", "WINDOW_NTILE", "WINDOW_PERCENT_RANK", "WINDOW_CUME_DIST", "WINDOW_FILL"},
                    window.name) ||
      // A negative distance makes `lag` look ahead.
      (window.name == "WINDOW_LAG" && window.arguments.size() > 1) ||
      std::ranges::any_of(window.frame, [](const auto& end) { return end.find("FOLLOWING") != std::string::npos; });
  if (looks_ahead || window.orders.empty() || !has_exact_equality(window.orders[0].key.type)) return std::nullopt;
  return Sweep{window.orders[0].key, !window.orders[0].descending};
}

class StepReader {
 public:
  using Constant = std::function<std::optional<Expression>(const Expression&)>;

  StepReader(const std::vector<std::string>& tables, const Constant& constant) : tables_(tables), constant_(constant) {}

  /// Null once there is an obstacle.
  StepPtr read(const Operator& plan) {
    if (plan.name == "LIMIT") return refuse({"a LIMIT", "limit"});
    if (!plan.unknown.empty() && plan.name != "UNNEST") {
      static const std::map<std::string, std::string> kWords = {{"RECURSIVE_CTE", "recursive"},
                                                                {"ASOF_JOIN", "asof"},
                                                                {"POSITIONAL_JOIN", "positional"},
                                                                {"SAMPLE", "sample"},
                                                                {"PIVOT", "pivot"}};
      return refuse({plan.unknown, kWords.contains(plan.name) ? kWords.at(plan.name) : ""});
    }
    std::vector<StepPtr> children;
    for (const Operator& child : plan.children) {
      children.push_back(read(child));
      if (!children.back()) return nullptr;
      if (plan.name == "MATERIALIZED_CTE" && children.size() == 1) ctes_[plan.id] = children[0];
    }
    StepPtr step = read_own(plan, std::move(children));
    return step && step->visits > kMostVisits ? refuse({"a plan this large", ""}) : step;
  }

  Obstacle obstacle;
  std::vector<Obstacle> tie_breakers;

 private:
  StepPtr refuse(Obstacle found) {
    obstacle = std::move(found);
    return nullptr;
  }

  [[nodiscard]] Expressions meant(const Expressions& expressions) const {
    Expressions all;
    for (const auto& expression : expressions) all.push_back(rewritten(expression, constant_));
    return all;
  }

  StepPtr partitioned(Partition partition, StepPtr child, const std::string& tie_breaker = "") {
    if (!tie_breaker.empty()) {
      partition.breaks_ties = tables_.size() + tie_breakers.size();
      tie_breakers.push_back({tie_breaker, partition.obstacle.keyword});
    }
    const std::size_t width = child->width;
    const auto origin = partition.breaks_ties;
    return make_step(std::move(partition), {std::move(child)}, width, origin);
  }

  static std::string first_tie_breaker(const Expressions& calls) {
    const auto call = std::ranges::find_if(calls, depends_on_order);
    return call == calls.end() ? "" : "`" + lower(replace_all(call->name, "WINDOW_", "")) + "`";
  }

  StepPtr read_input(const Operator& plan) {
    const auto table = std::ranges::find(tables_, plan.table.table);
    if (table == tables_.end()) return refuse({"a table that is not named plainly", ""});
    const auto origin = static_cast<Origin>(table - tables_.begin());
    return make_step(Input{origin, column_names(plan.columns)}, {}, plan.width, origin);
  }

  StepPtr read_filter(const Operator& plan, StepPtr child) const {
    Filter filter;
    for (const auto& condition : meant(plan.expressions)) {
      for (auto& conjunct : conjuncts(condition)) {
        child = knowing(child, conjunct);
        filter.conditions.push_back(std::move(conjunct));
      }
    }
    const std::size_t width = child->width;
    StepPtr step = make_step(std::move(filter), {std::move(child)}, width);
    if (plan.kept.empty()) return step;
    Expressions kept;
    for (const std::size_t column : plan.kept) kept.push_back(column_at(column, {}));
    return mapped(std::move(kept), std::move(step), plan.width);
  }

  StepPtr read_aggregate(const Operator& plan, StepPtr child) {
    Expressions columns = meant(plan.keys);
    Partition groups;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto has_it = [&](const auto& set) { return std::ranges::find(set, i) != set.end(); };
      std::ranges::all_of(plan.sets, has_it) ? groups.keys.push_back(columns[i]) : void(columns[i] = {});
    }
    groups.obstacle = columns.empty()       ? Obstacle{"an aggregate with no GROUP BY", ""}
                      : groups.keys.empty() ? Obstacle{"grouping sets with no key in common", "group"}
                                            : Obstacle{
                                                  "a GROUP BY, none of whose keys can be followed from the input "
                                                  "to a column of the result",
                                                  "group"};
    // The one row of a scalar subquery, which DuckDB takes with `first` and counts, is no tie.
    const bool is_scalar = plan.expressions.size() <= 2 && !plan.expressions.empty() &&
                           plan.expressions[0].name == "first" && !plan.expressions[0].offset && columns.empty();
    const std::string tie_breaker = is_scalar ? "" : first_tie_breaker(plan.expressions);
    return mapped(std::move(columns), partitioned(std::move(groups), std::move(child), tie_breaker), plan.width);
  }

  StepPtr read_window(const Operator& plan, StepPtr child) {
    Partition parts{meant(plan.expressions.at(0).partitions), {}, sweep_of(plan.expressions[0])};
    for (const Expression& window : plan.expressions) {
      const Expressions keys = meant(window.partitions);
      std::erase_if(parts.keys, [&](const Expression& key) {
        return std::ranges::none_of(keys, [&](const Expression& own) { return is_same(own, key); });
      });
      const auto sweep = sweep_of(window);
      if (parts.sweep &&
          (!sweep || !is_same(sweep->key, parts.sweep->key) || sweep->reaches_higher != parts.sweep->reaches_higher)) {
        parts.sweep.reset();
      }
    }
    if (parts.sweep) parts.sweep->key = rewritten(parts.sweep->key, constant_);
    parts.obstacle = {parts.keys.empty() ? "a window with no PARTITION BY, or windows with no key in common"
                                         : "a PARTITION BY, none of whose keys can be followed from the input to a "
                                           "column of the result",
                      "over"};
    Expressions columns = copies(child->width);
    return mapped(std::move(columns),
                  partitioned(std::move(parts), std::move(child), first_tie_breaker(plan.expressions)), plan.width);
  }

  StepPtr read_join(const Operator& plan, std::vector<StepPtr> children) {
    const std::string& type = plan.join_type;
    const bool hides_right = type == "SEMI" || type == "ANTI" || type == "MARK";
    if (!hides_right && !contains_name({"INNER", "LEFT", "RIGHT", "FULL", "SINGLE"}, type)) {
      return refuse({"this kind of join", "join"});
    }
    Join join{{type != "INNER" && type != "RIGHT", type == "RIGHT" || type == "FULL"}};
    const std::size_t split = children[0]->width;
    std::size_t strict = 0;
    for (const auto& condition : meant(plan.expressions)) {
      for (const auto& conjunct : conjuncts(condition)) {
        add_equality(join, split, conjunct);
        if (conjunct.name != "COMPARE_NOT_DISTINCT_FROM") ++strict;
      }
    }
    if (type == "MARK" && strict > 0) {
      join.notices_null = true;
      // What is left of a correlated IN are the columns that it is correlated on, and those hold whatever is NULL.
      if (plan.expressions.size() > 1) {
        join.unless_null_is_noticed = join.equalities;
        std::erase_if(join.unless_null_is_noticed, [](const Equality& equality) { return equality.matches_null; });
        std::erase_if(join.equalities, [](const Equality& equality) { return !equality.matches_null; });
        join.notices_null = false;
      }
    }
    const std::size_t width = split + children[1]->width;
    StepPtr step = make_step(std::move(join), std::move(children), width);
    if (!hides_right) return step;
    Expressions columns = copies(split);
    if (type == "MARK") columns.push_back({.name = kMark});
    return mapped(std::move(columns), std::move(step), plan.width);
  }

  StepPtr read_set_operation(const Operator& plan, std::vector<StepPtr> children) {
    StepPtr all = make_step(Union{}, std::move(children), plan.width);
    if (plan.name == "UNION" && plan.all) return all;
    return partitioned(
        {copies(plan.width), {"a comparison of whole rows, none of whose columns can be followed", lower(plan.name)}},
        std::move(all));
  }

  StepPtr read_distinct(const Operator& plan, StepPtr child) {
    Partition alike{
        meant(plan.keys),
        {"a DISTINCT, none of whose keys can be followed from the input to a column of the result", "distinct"}};
    const auto is_key = [&](const Expression& column) {
      return std::ranges::any_of(alike.keys, [&](const Expression& key) { return is_same(key, column); });
    };
    const bool is_whole_row = std::ranges::all_of(copies(child->width), is_key);
    return partitioned(std::move(alike), std::move(child), is_whole_row ? "" : "DISTINCT ON");
  }

  StepPtr read_own(const Operator& plan, std::vector<StepPtr> children) {
    const std::string& name = plan.name;
    if (name == "GET") return read_input(plan);
    if (name == "CTE_REF")
      return ctes_.contains(plan.id) ? ctes_.at(plan.id) : refuse({"a recursive CTE", "recursive"});
    if (name == "MATERIALIZED_CTE") return children.at(1);
    if (name == "DELIM_GET" || name == "DUMMY_SCAN") return make_step(Unchanging{}, {}, plan.width);
    if (name == "EXPRESSION_GET") return mapped({}, children.at(0), plan.width);
    if (name == "PROJECTION") return mapped(meant(plan.expressions), children.at(0), plan.width);
    if (name == "UNNEST") return mapped(copies(children.at(0)->width), children.at(0), plan.width);
    if (name == "FILTER") return read_filter(plan, children.at(0));
    if (name == "ORDER_BY") return children.at(0);
    if (name == "AGGREGATE_AND_GROUP_BY") return read_aggregate(plan, children.at(0));
    if (name == "WINDOW") return read_window(plan, children.at(0));
    if (name == "DISTINCT") return read_distinct(plan, children.at(0));
    if (name == "UNION" || name == "EXCEPT" || name == "INTERSECT")
      return read_set_operation(plan, std::move(children));
    if (!plan.join_type.empty()) return read_join(plan, std::move(children));
    return refuse({"the operator " + name, ""});
  }

  const std::vector<std::string>& tables_;
  const Constant& constant_;
  std::map<std::size_t, StepPtr> ctes_;
};

bool is_integer_cast(const Expression& expression) {
  return expression.form == Form::Cast && !expression.is_try && is_integer(expression.type.id) &&
         is_integer(expression.arguments.at(0).type.id);
}

}  // namespace

std::variant<Steps, Obstacle> read_steps(const Operator& plan, const std::vector<std::string>& tables,
                                         const std::function<std::optional<Expression>(const Expression&)>& constant) {
  StepReader reader(tables, constant);
  if (StepPtr root = reader.read(plan)) return Steps{std::move(root), std::move(reader.tie_breakers)};
  return reader.obstacle;
}

std::pair<std::size_t, std::size_t> columns_of(const Step& join, std::size_t side) {
  const std::size_t split = join.children[0]->width;
  return side == 0 ? std::pair<std::size_t, std::size_t>{0, split} : std::pair{split, join.width};
}

Expression equated(const Step& join, std::size_t side, const Expression& expression) {
  const auto place = [&](const Equality& equality, std::size_t of) {
    return shifted(equality.sides.at(of), static_cast<std::ptrdiff_t>(columns_of(join, of).first));
  };
  return rewritten(expression, [&](const Expression& part) -> std::optional<Expression> {
    for (const Equality& equality : std::get<Join>(join.kind).equalities) {
      const Expression other = place(equality, 1 - side);
      if (is_same(part, other)) return place(equality, side);
      // An INTEGER that is matched with a BIGINT is widened, which can be undone.
      if (is_integer_cast(other) && is_same(part, other.arguments[0])) {
        return Expression{
            .form = Form::Cast, .type = other.arguments[0].type, .arguments = {place(equality, side)}, .is_try = true};
      }
    }
    return std::nullopt;
  });
}

bool follows_from(const Expression& expression, const Expressions& keys) {
  const auto is_it = [&](const Expression& key) { return is_same(key, expression); };
  if (has_exact_equality(expression.type) && std::ranges::any_of(keys, is_it)) return true;
  return !is_column(expression) && can_write(expression) &&
         std::ranges::all_of(expression.arguments, [&](const Expression& part) { return follows_from(part, keys); });
}

}  // namespace hw::slice
