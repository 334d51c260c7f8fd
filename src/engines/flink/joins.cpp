#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engines/bound_plan.hpp"
#include "engines/flink/steps.hpp"

namespace hw::engines::flink {
namespace {

using ColumnSet = std::set<std::string>;

constexpr std::size_t kMostUniqueSets = 64;

/// 1 where it reads the left side, plus 2 where it reads the right.
unsigned sides_read(const Expression& expression, std::size_t left_width) {
  if (expression.form == Form::Column) return expression.column < left_width ? 1 : 2;
  unsigned sides = 0;
  for (const auto& argument : expression.arguments) sides |= sides_read(argument, left_width);
  return sides;
}

bool is_unique_in(const Stream& stream, const Row& columns) {
  const ColumnSet all(columns.begin(), columns.end());
  return std::ranges::any_of(stream.unique, [&](const ColumnSet& key) { return std::ranges::includes(all, key); });
}

/// A FULL join has none: a row that only the left has can agree in its NULLs with one that only the right has.
std::vector<ColumnSet> unique_after(const std::string& type, const Stream& left, const Stream& right,
                                    const Row& left_keys, const Row& right_keys) {
  std::vector<ColumnSet> unique;
  if (type == "FULL") return unique;
  if (type != "RIGHT" && is_unique_in(right, right_keys)) unique = left.unique;
  if (type != "LEFT" && is_unique_in(left, left_keys))
    unique.insert(unique.end(), right.unique.begin(), right.unique.end());
  for (const auto& of_left : left.unique) {
    for (const auto& of_right : right.unique) unique.emplace_back(of_left).insert(of_right.begin(), of_right.end());
  }
  // A column can stand for one that it equals, unless its own side is the one that is filled with NULLs.
  const auto add_with = [&](const std::string& from, const std::string& to) {
    for (std::size_t i = 0, count = unique.size(); i < count && unique.size() < kMostUniqueSets; ++i) {
      if (ColumnSet other = unique[i]; other.erase(from) > 0) unique.emplace_back(std::move(other)).insert(to);
    }
  };
  for (std::size_t i = 0; i < left_keys.size(); ++i) {
    if (type != "RIGHT") add_with(right_keys[i], left_keys[i]);
    if (type != "LEFT") add_with(left_keys[i], right_keys[i]);
  }
  return unique;
}

Unsupported at_join(std::string construct, std::string help) {
  Unsupported problem(std::move(construct), std::move(help));
  problem.word = "join";
  return problem;
}

}  // namespace

Stream join_streams(Steps& steps, Expressions& expressions, const Operator& step, Stream left, Stream right) {
  Stream joined{.columns = left.columns, .updates = left.updates || right.updates || step.join_type != "INNER"};
  joined.columns.insert(joined.columns.end(), right.columns.begin(), right.columns.end());
  std::vector<const Expression*> conditions;
  for (const auto& condition : step.expressions) add_conjuncts(condition, conditions);
  Row left_keys;
  Row right_keys;
  std::vector<std::string> tests;
  for (const Expression* condition : conditions) {
    const auto& sides = condition->arguments;
    const auto reads = [&](std::size_t side) { return sides_read(sides[side], left.columns.size()); };
    if (condition->name != "COMPARE_EQUAL" || reads(0) * reads(1) != 2 || sides[0].type.id == TypeId::Double) {
      tests.push_back(expressions.value(*condition, joined.columns));
      continue;
    }
    left_keys.push_back(expressions.value(sides[reads(0) - 1], joined.columns));
    right_keys.push_back(expressions.value(sides[reads(1) - 1], joined.columns));
  }
  if (left_keys.empty()) {
    throw at_join("a join that equates no columns",
                  "write JOIN ... ON with an `=` between its sides, of any type but DOUBLE");
  }
  left_keys = steps.compute(left, left_keys);
  right_keys = steps.compute(right, right_keys);
  for (std::size_t i = 0; i < left_keys.size(); ++i) tests.push_back(left_keys[i] + " = " + right_keys[i]);
  joined.unique = unique_after(step.join_type, left, right, left_keys, right_keys);
  joined.name = steps.add(
      fmt::format("SELECT * FROM {} {} JOIN {} ON {}", left.name, step.join_type, right.name, join(tests, " AND ")));
  return joined;
}

}  // namespace hw::engines::flink
