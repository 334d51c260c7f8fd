// Only the rows whose time is inside a window are kept for it. The proof carries that knowledge down the plan, as
// expressions that are inside the window in every row that matters. A filter such as `t >= $partition_start` on one of
// them removes no such row. Any other use of the variables, and any node that is not known here, defeats the proof.

#include "run/write/window_proof.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"

namespace hw::run {
namespace {

using duck::typed::Expression;
using duck::typed::Expressions;
using duck::typed::Form;
using duck::typed::Operator;
using project::strategy::Grain;

constexpr const char* kStartMarker = "(partition_start)";
constexpr const char* kEndMarker = "(partition_end)";
/// A CTE is walked once for each reference, and an expression grows with each projection that it passes.
constexpr int kMostSteps = 20'000;

bool is_marker(const Expression& expression, std::string_view marker) {
  const Expression& call = expression.form == Form::Cast ? expression.arguments.at(0) : expression;
  return call.name == "error" && call.arguments.size() == 1 && call.arguments[0].constant == marker;
}

bool is_fixed(const Expression& expression);

bool are_fixed(const Expressions& expressions) { return std::ranges::all_of(expressions, is_fixed); }

bool are_fixed(const std::vector<duck::typed::Order>& orders) {
  return std::ranges::all_of(orders, is_fixed, &duck::typed::Order::key);
}

/// Whether it is known to use neither variable.
bool is_fixed(const Expression& expression) {
  if (expression.form == Form::Unknown) return expression.name.starts_with("a constant");
  return !expression.hides_arguments && !is_marker(expression, kStartMarker) && !is_marker(expression, kEndMarker) &&
         are_fixed(expression.arguments) && are_fixed(expression.filter) && are_fixed(expression.partitions) &&
         are_fixed(expression.bounds) && are_fixed(expression.orders);
}

bool is_same(const Expression& a, const Expression& b) {
  if (a.form != b.form || a.form == Form::Unknown) return false;
  if (a.form == Form::Column) return a.column == b.column;
  return a.name == b.name && a.type == b.type && a.constant == b.constant && a.is_try == b.is_try &&
         std::ranges::equal(a.arguments, b.arguments, is_same);
}

bool reads_only(const Expression& expression, const std::function<bool(std::size_t)>& allows) {
  if (expression.form == Form::Column) return allows(expression.column);
  return std::ranges::all_of(expression.arguments, [&](const Expression& part) { return reads_only(part, allows); });
}

void add_conjuncts(const Expressions& conditions, Expressions& all) {
  for (const auto& condition : conditions) {
    condition.name == "CONJUNCTION_AND" ? add_conjuncts(condition.arguments, all) : all.push_back(condition);
  }
}

class WindowProof {
 public:
  explicit WindowProof(Grain grain) : grain_(grain) {}

  /// Whether the rows of `step` in which each of `inside` is in the window are the same whatever the variables span.
  bool holds(const Operator& step, const Expressions& inside) {
    const std::string& name = step.name;
    if (--steps_left_ < 0) return false;
    if (name == "GET") return step.children.empty();
    if (!step.unknown.empty() || !are_fixed(step.keys) || !are_fixed(step.orders)) return false;
    if (!step.join_type.empty()) return holds_of_join(step, inside);
    if (name == "FILTER") return holds_of_filter(step, inside);
    if (!are_fixed(step.expressions)) return false;
    if (name == "CTE_REF") return ctes_.contains(step.id) && holds(*ctes_.at(step.id), inside);
    if (name == "MATERIALIZED_CTE") {
      ctes_[step.id] = &step.children.at(0);
      return holds(step.children.at(1), inside);
    }
    const Expressions below = inside_of_input(step, inside);
    return std::ranges::all_of(step.children, [&](const Operator& child) { return holds(child, below); });
  }

  const Expression& core(Expression&&) const = delete;
  /// Without the casts and truncations that move no time into another window.
  [[nodiscard]] const Expression& core(const Expression& time) const {
    const auto is_time = [](TypeId id) {
      return id == TypeId::Date || id == TypeId::Timestamp || id == TypeId::TimestampTz;
    };
    if (!is_time(time.type.id) || time.arguments.empty()) return time;
    const Expression& inner = time.arguments.back();
    if (!is_time(inner.type.id)) return time;
    if (time.form == Form::Cast && (time.type.id != TypeId::Date || grain_ != Grain::Hourly)) return core(inner);
    const bool truncates = time.form == Form::Function && (time.name == "date_trunc" || time.name == "datetrunc");
    return truncates && fits_in_window(time.arguments[0].constant.value_or("")) ? core(inner) : time;
  }

 private:
  [[nodiscard]] bool fits_in_window(const std::string& unit) const {
    return contains_name({"second", "minute", "hour"}, unit) || (iequals(unit, "day") && grain_ != Grain::Hourly) ||
           (iequals(unit, "week") && grain_ == Grain::Weekly) || (iequals(unit, "month") && grain_ == Grain::Monthly);
  }

  [[nodiscard]] bool is_among(const Expression& time, const Expressions& inside) const {
    return std::ranges::any_of(inside, [&](const Expression& known) { return is_same(core(known), core(time)); });
  }

  /// Those that read only the columns from `first` up to `end`, with each replaced by `column(position - first)`.
  Expressions moved(Expressions inside, std::size_t first, std::size_t end,
                    const std::function<Expression(std::size_t, const Type&)>& column) {
    std::erase_if(inside, [&](const Expression& time) {
      return !reads_only(time, [&](std::size_t i) { return i >= first && i < end; });
    });
    const std::function<void(Expression&)> replace = [&](Expression& part) {
      if (--steps_left_ < 0) return;
      if (part.form == Form::Column) {
        part = column(part.column - first, part.type);
      } else {
        std::ranges::for_each(part.arguments, replace);
      }
    };
    std::ranges::for_each(inside, replace);
    return steps_left_ < 0 ? Expressions() : inside;
  }

  Expressions of_columns(const Expressions& inside, std::size_t first, std::size_t end) {
    return moved(inside, first, end, [](std::size_t i, const Type& type) {
      return Expression{.form = Form::Column, .type = type, .column = i};
    });
  }

  Expressions through(const Expressions& inside, const Expressions& columns) {
    return moved(inside, 0, columns.size(), [&](std::size_t i, const Type& /*type*/) { return columns[i]; });
  }

  /// Those for which rows with equal `keys` are all inside the window, or all outside it.
  [[nodiscard]] Expressions decided_by(Expressions inside, const Expressions& keys) const {
    const auto is_key = [&](std::size_t i) {
      return std::ranges::any_of(keys,
                                 [&](const Expression& key) { return key.form == Form::Column && key.column == i; });
    };
    std::erase_if(inside, [&](const Expression& time) { return !is_among(time, keys) && !reads_only(time, is_key); });
    return inside;
  }

  Expressions inside_of_input(const Operator& step, const Expressions& inside) {
    const std::string& name = step.name;
    if (name == "PROJECTION") return through(inside, step.expressions);
    if (name == "AGGREGATE_AND_GROUP_BY" && step.sets.size() <= 1) return through(inside, step.keys);
    if (name == "DISTINCT") return decided_by(inside, step.keys);
    if (contains_name({"ORDER_BY", "UNION", "EXCEPT", "INTERSECT"}, name)) return inside;
    if (name != "WINDOW") return {};
    Expressions kept = of_columns(inside, 0, step.children.at(0).width);
    for (const auto& window : step.expressions) kept = decided_by(std::move(kept), window.partitions);
    return kept;
  }

  /// `a op b`, where `a` is inside the window and `b` is one of its ends.
  [[nodiscard]] bool is_implied(const Expression& a, std::string_view op, const Expression& b,
                                const Expressions& inside) const {
    const bool is_true =
        op == "COMPARE_GREATERTHANOREQUALTO"
            ? is_marker(core(b), kStartMarker)
            : (op == "COMPARE_LESSTHAN" || op == "COMPARE_LESSTHANOREQUALTO") && is_marker(core(b), kEndMarker);
    return is_true && is_among(a, inside);
  }

  /// Adds to `inside` what the conditions equate with it. False where one of them may remove a row that matters for
  /// one span of the variables and not for another.
  bool passes(const Expressions& conditions, Expressions& inside) const {
    static const std::map<std::string_view, std::string_view> kMirrored = {
        {"COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHANOREQUALTO"},
        {"COMPARE_GREATERTHAN", "COMPARE_LESSTHAN"},
        {"COMPARE_GREATERTHANOREQUALTO", "COMPARE_LESSTHANOREQUALTO"}};
    Expressions all;
    add_conjuncts(conditions, all);
    for (const auto& condition : all) {
      if (condition.name != "COMPARE_EQUAL" || !is_fixed(condition)) continue;
      const bool has_first = is_among(condition.arguments[0], inside);
      if (has_first != is_among(condition.arguments[1], inside))
        inside.push_back(condition.arguments[has_first ? 1 : 0]);
    }
    return std::ranges::all_of(all, [&](const Expression& condition) {
      if (is_fixed(condition)) return true;
      const Expressions& sides = condition.arguments;
      return condition.form == Form::Operator && sides.size() == 2 &&
             (is_implied(sides[0], condition.name, sides[1], inside) ||
              (kMirrored.contains(condition.name) &&
               is_implied(sides[1], kMirrored.at(condition.name), sides[0], inside)));
    });
  }

  bool holds_of_filter(const Operator& step, Expressions inside) {
    if (!step.kept.empty()) {
      inside = moved(inside, 0, step.kept.size(), [&](std::size_t i, const Type& type) {
        return Expression{.form = Form::Column, .type = type, .column = step.kept[i]};
      });
    }
    return passes(step.expressions, inside) && holds(step.children.at(0), inside);
  }

  bool holds_of_join(const Operator& step, const Expressions& inside) {
    const Operator& left = step.children.at(0);
    const Operator& right = step.children.at(1);
    const bool is_plain = step.name != "DELIM_JOIN";
    const bool is_inner = is_plain && step.join_type == "INNER";
    const bool follows_left = contains_name({"INNER", "LEFT", "SEMI", "ANTI", "SINGLE", "MARK"}, step.join_type);
    const Expressions of_left = follows_left ? of_columns(inside, 0, left.width) : Expressions();
    // What is inside the window in each pair of rows that match, and matter.
    Expressions of_pair;
    if (is_plain && contains_name({"INNER", "LEFT", "SEMI", "ANTI"}, step.join_type))
      of_pair = is_inner ? inside : of_left;
    return passes(step.expressions, of_pair) && holds(left, is_inner ? of_columns(of_pair, 0, left.width) : of_left) &&
           holds(right, of_columns(of_pair, left.width, left.width + right.width));
  }

  Grain grain_;
  std::map<std::size_t, const Operator*> ctes_;
  int steps_left_ = kMostSteps;
};

}  // namespace

project::Variables window_markers() {
  const auto marker = [](const char* text) {
    return duck::sql("(CAST(error({}) AS TIMESTAMPTZ))", duck::Literal{text});
  };
  return {{"partition_start", marker(kStartMarker)}, {"partition_end", marker(kEndMarker)}};
}

bool proves_windows_apart(const Operator& plan, const Expression& column, const Type& stored, Grain grain) {
  const Expression cast{.form = Form::Cast, .type = stored, .arguments = {column}};
  return WindowProof(grain).holds(plan, {stored == column.type ? column : cast});
}

}  // namespace hw::run
