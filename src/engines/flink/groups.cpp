// GROUP BY and DISTINCT. Each rule needs a case in tests/flink_cases.py, which runs on both engines.

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "engines/flink/steps.hpp"

namespace hw::engines::flink {
namespace {

/// Flink's sum starts again from nothing when it overflows. Ten billion values of this many digits cannot make it.
constexpr int kDigitsOfAddend = 28;

const std::vector<spark::Rule> kGroupFunctions = {
    {"count_star count", "", "count"},
    {"count", "*", "count"},
    {"count_if countif", "b", "sum"},
    {"sum", "bihnf", "sum"},
    {"avg mean", "ihnf", "avg"},
    {"min", "*", "MIN"},
    {"max", "*", "MAX"},
    {"bool_and", "b", "MIN"},
    {"bool_or", "b", "MAX"},
};

/// Computes the arguments in one step, aggregates them in the next, and puts the results together in a third.
class Grouping {
 public:
  Grouping(Steps& steps, Expressions& expressions, Stream input)
      : steps_(steps), expressions_(expressions), input_(std::move(input)) {}

  Stream run(const Operator& step) {
    std::vector<std::string> keys;
    for (const auto& key : step.keys) keys.push_back(key_of(key));
    std::vector<std::string> results;
    for (const auto& call : step.expressions) results.push_back(result_of(call));
    std::vector<std::string> values = keys;
    for (const auto& part : parts_) values.push_back(part.argument);
    const Row names = steps_.compute(input_, values);

    Stream grouped{.updates = true};
    grouped.columns.assign(names.begin(), names.begin() + std::ssize(keys));
    const auto& unique = grouped.unique.emplace_back(grouped.columns.begin(), grouped.columns.end());
    const std::string key_list = join({unique.begin(), unique.end()}, ", ");
    std::string calls;
    for (std::size_t i = 0; i < parts_.size(); ++i)
      calls += fmt::format(", {}{}) AS {}", parts_[i].opening, names[keys.size() + i], parts_[i].name);
    grouped.name = steps_.add(fmt::format("SELECT {0}{1} FROM {2} GROUP BY {0}", key_list, calls, input_.name));
    for (auto& name : steps_.compute(grouped, results)) grouped.columns.push_back(std::move(name));
    return grouped;
  }

 private:
  struct Part {
    std::string opening;  ///< as in "SUM(DISTINCT "
    std::string argument;
    std::string name;
  };

  std::string key_of(const Expression& key) {
    if (key.type.id != TypeId::Double) return expressions_.value(key, input_.columns);
    Unsupported problem("a DOUBLE as the key of a group", "use a DECIMAL or an integer");
    problem.word = "group";
    throw problem;
  }

  std::string apply(std::string_view function, const Expression& call, const std::string& argument) {
    const bool is_distinct = call.is_distinct && !function.starts_with('M');
    const std::string kept = call.filter.empty() ? argument
                                                 : fill("CASE WHEN $0 THEN $1 END",
                                                        {expressions_.value(call.filter[0], input_.columns), argument});
    return parts_
        .emplace_back(Part{fmt::format("{}({}", function, is_distinct ? "DISTINCT " : ""), kept, steps_.new_column()})
        .name;
  }

  std::string total(const Expression& call, const std::string& value) {
    const Type& type = call.arguments[0].type;
    const char kind = kind_of(type);
    if (kind == 'f' && input_.updates) {
      throw spark::unsupported_call(
          call, "a DOUBLE cannot be taken out of a sum exactly when its row changes: use a DECIMAL");
    }
    if (kind == 'f') return apply("SUM", call, value);
    if (kind == 'b') return apply("SUM", call, widened(fill("CAST($0 AS INT)", {value})));
    if (kind == 'i' || (kind == 'n' && type.width <= kDigitsOfAddend)) return apply("SUM", call, widened(value));
    return apply("SUM", call,
                 fill("CASE WHEN ABS($0) > $1 THEN $2 ELSE $0 END",
                      {value, whole_literal(std::string(kDigitsOfAddend, '9')),
                       failure(type, fmt::format("a value of over {} digits cannot be summed", kDigitsOfAddend))}));
  }

  std::string extreme(std::string_view function, const Expression& call, const std::string& value) {
    if (call.type.id == TypeId::Varchar) return from_bytes(apply(function, call, as_bytes(value)));
    if (call.type.id != TypeId::Double) return apply(function, call, value);
    return apply(function, call,
                 fill("CASE WHEN $1 THEN $2 ELSE $0 END",
                      {value, is_nan(value), failure(call.type, fmt::format("`{}` met a NaN", call.name))}));
  }

  std::string result_of(const Expression& call) {
    const std::string_view kind = spark::find_rule(kGroupFunctions, call).pattern;
    if (!call.orders.empty()) throw spark::unsupported_call(call, "it cannot take an ORDER BY here");
    if (call.arguments.empty()) return apply("COUNT", call, "1");
    const Type& type = call.arguments[0].type;
    if (call.is_distinct && type.id == TypeId::Double)
      throw spark::unsupported_call(call, "a DOUBLE cannot be DISTINCT here");
    const std::string value = expressions_.value(call.arguments[0], input_.columns);
    if (kind == "count") return apply("COUNT", call, value);
    if (kind == "sum") return total(call, value);
    if (kind != "avg") return extreme(kind, call, value);
    const Type summed = type.id == TypeId::Double ? type : decimal_type(38, type.scale);
    const std::string sum = converted(total(call, value), summed, call.type);
    return fill("($0 / CAST($1 AS DOUBLE))", {sum, apply("COUNT", call, value)});
  }

  Steps& steps_;
  Expressions& expressions_;
  Stream input_;
  std::vector<Part> parts_;
};

}  // namespace

Stream group(Steps& steps, Expressions& expressions, const Operator& step, Stream input) {
  if (step.sets.size() > 1 || !step.groupings.empty()) {
    Unsupported problem("grouping sets", "write a model for each set");
    problem.word = "group";
    throw problem;
  }
  if (step.keys.empty()) {
    Unsupported problem(
        "an aggregate with no GROUP BY",
        "Flink gives no row for it until a message arrives: select `'all' AS scope`, and add `GROUP BY scope`");
    if (!step.expressions.empty()) problem.word = replace_all(step.expressions[0].name, "_star", "");
    throw problem;
  }
  return Grouping(steps, expressions, std::move(input)).run(step);
}

}  // namespace hw::engines::flink
