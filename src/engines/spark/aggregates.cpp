// Aggregates and windows. Each rule needs a case in tests/spark_cases.py, which runs on both engines.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engines/spark/rows.hpp"

namespace hw::engines::spark {
namespace {

// In a pattern, `#` marks where DISTINCT goes, and `@` where OVER does. `$8` is ten to the scale, and `$9` the call's
// constant.
// Each ignores a row whose arguments are all NULL, which is how FILTER and an empty grouping set are written.
// Spark's sum of BIGINTs is a BIGINT, so they are added in halves; its average of DECIMALs is rounded.
const std::vector<Rule> kAggregates = {
    {"count_star count", "", "count($0)@"},
    {"count", "*", "count(#$0)@"},
    {"count_if countif", "b", "sum(CAST($0 AS INT))@"},
    {"sum", "b", "sum(#CAST($0 AS INT))@"},
    {"sum", "i", "CAST(sum($0 div 2147483648)@ AS DECIMAL(20,0)) * 2147483648 + sum($0 % 2147483648)@",
     "sum(#CAST($0 AS DECIMAL(28,0)))"},
    {"sum", "hnf", "sum(#$0)@"},
    {"avg mean", "i",
     "CAST(CAST(sum($0 div 2147483648)@ AS DECIMAL(20,0)) * 2147483648 + sum($0 % 2147483648)@ AS DOUBLE) / "
     "count($0)@",
     "CAST(sum(#CAST($0 AS DECIMAL(28,0))) AS DOUBLE) / count(#$0)"},
    {"avg mean", "hn",
     "coalesce(CAST(try_multiply(sum(#$0)@, $8BD) AS DOUBLE) / (count(#$0)@ * $8D), "
     "CAST(sum(#$0)@ AS DOUBLE) / count(#$0)@)"},
    {"avg mean", "f", "avg(#$0)@"},
    {"min", "*", "min($0)@"},
    {"max", "*", "max($0)@"},
    {"bool_and", "b", "bool_and($0)@"},
    {"bool_or", "b", "bool_or($0)@"},
    {"any_value", "*", "first($0, true)@"},
    {"arg_min argmin min_by", "* *", "min_by($0, IF($0 IS NULL, NULL, $1))@"},
    {"arg_max argmax max_by", "* *", "max_by($0, IF($0 IS NULL, NULL, $1))@"},
    {"stddev stddev_samp", "f", "stddev_samp(#$0)@"},
    {"stddev_pop", "f", "stddev_pop(#$0)@"},
    {"variance var_samp", "f", "var_samp(#$0)@"},
    {"var_pop", "f", "var_pop(#$0)@"},
    {"median quantile_cont", "i", "percentile(#$0, CAST($9 AS DOUBLE))@"},
    {"string_agg group_concat listagg", "s", "listagg($0, $9)"},
};

const std::vector<Rule> kWindowFunctions = {
    {"WINDOW_ROW_NUMBER", "", "row_number()@"},
    {"WINDOW_RANK", "", "rank()@"},
    {"WINDOW_RANK_DENSE", "", "dense_rank()@"},
    {"WINDOW_PERCENT_RANK", "", "percent_rank()@"},
    {"WINDOW_CUME_DIST", "", "cume_dist()@"},
    {"WINDOW_NTILE", "i", "ntile($0)@"},
    {"WINDOW_LAG", "* ...", "lag($*)@"},
    {"WINDOW_LEAD", "* ...", "lead($*)@"},
    {"WINDOW_FIRST_VALUE", "*", "first_value($0)@"},
    {"WINDOW_LAST_VALUE", "*", "last_value($0)@"},
    {"WINDOW_NTH_VALUE", "* i", "nth_value($0, $1)@"},
};

/// Makes a column of each argument and key first, so that the calls hold only names.
class Calls {
 public:
  Calls(Scalars& scalars, Rows input) : scalars_(scalars), input_(std::move(input)) { input_.join_domain(); }

  Value column(const std::string& text) {
    texts_.push_back({text});
    return names_.emplace_back(new_columns(scalars_, 1)[0]);
  }

  /// Equal arguments share a column, so that Spark sees which calls it can work out together.
  std::string shared(const std::string& text) {
    if (!shared_.contains(text)) shared_[text] = column(text).sql;
    return shared_[text];
  }

  std::string text_of(const Expression& expression) { return scalars_.value(expression, input_.columns).sql; }

  /// With a row of NULLs at its end, if asked.
  Rows rows(bool with_blank_row = false) {
    const std::string blank = with_blank_row ? " UNION ALL SELECT " + list(Values(texts_.size())) : "";
    return {.from = fmt::format("({}{}) AS {}({})", select(input_, texts_), blank, scalars_.fresh("t"), list(names_))};
  }

  Value aggregate(const Expression& call, const std::string& over) {
    const Rule& rule = find_rule(kAggregates, call);
    std::string pattern(call.is_distinct && !rule.if_distinct.empty() ? rule.if_distinct : rule.pattern);
    if (call.is_distinct && (!over.empty() || pattern.find('#') == std::string::npos) && call.name != "min" &&
        call.name != "max") {
      throw unsupported_call(call, "it cannot take DISTINCT here");
    }
    std::vector<std::string> arguments;
    for (const auto& argument : call.arguments) arguments.push_back(kept(call, text_of(argument)));
    if (arguments.empty()) arguments.push_back(kept(call, "1"));
    if (pattern.find("$9") != std::string::npos && !call.constant) throw unsupported_call(call);
    arguments.resize(8);
    arguments.push_back(fmt::format("1E{}", call.arguments.empty() ? 0 : call.arguments[0].type.scale));
    arguments.push_back(literal(call.constant.value_or("")));
    if (pattern.find('@') == std::string::npos && pattern.starts_with("listagg")) {
      if (!over.empty() || call.orders.empty()) throw unsupported_call(call, "it needs an ORDER BY, and no OVER");
      pattern += fmt::format(" WITHIN GROUP (ORDER BY {})", orders(call));
    } else if (over.empty() && !call.orders.empty()) {
      throw unsupported_call(call, "it cannot take an ORDER BY here");
    }
    pattern = replace_all(replace_all(pattern, "#", call.is_distinct ? "DISTINCT " : ""), "@", over);
    return {cast(scalars_.fill(pattern, arguments), call.type)};
  }

  Value window(const Expression& call) {
    if (!call.name.starts_with("WINDOW_")) return aggregate(call, over(call, true));
    const Rule& rule = find_rule(kWindowFunctions, call);
    if (call.orders.empty() && !call.is_generated) throw unsupported_call(call, "its window needs an ORDER BY");
    std::vector<std::string> arguments;
    for (const auto& argument : call.arguments) {
      const bool is_count = arguments.size() == (call.name == "WINDOW_NTILE" ? 0 : 1);
      arguments.push_back(is_count ? count(call, argument, 1) : shared(text_of(argument)));
    }
    // DuckDB gives NULL and not the default where IGNORE NULLS finds too few values.
    if (call.ignores_nulls && arguments.size() > 2) throw unsupported_call(call, "it cannot take a default here");
    const std::string tail = (call.ignores_nulls ? " IGNORE NULLS" : "") + over(call, call.name.ends_with("_VALUE"));
    return {cast(scalars_.fill(replace_all(rule.pattern, "@", tail), arguments), call.type)};
  }

 private:
  std::string kept(const Expression& call, const std::string& text) {
    if (call.filter.empty()) return shared(text);
    return shared(fmt::format("IF({}, {}, NULL)", scalars_.condition(call.filter[0], input_.columns), text));
  }

  std::string count(const Expression& call, const Expression& expression, std::int64_t least) {
    const auto number = parse_integer(scalars_.value(expression, input_.columns).constant.value_or(""));
    if (!number || *number < least || *number > INT32_MAX)
      throw unsupported_call(call, fmt::format("its count of rows must be a constant, and at least {}", least));
    return std::to_string(*number);
  }

  std::string orders(const Expression& call) {
    std::vector<std::string> keys;
    for (const auto& order : call.orders) keys.push_back(order_key(order, shared(text_of(order.key))));
    return keys.empty() ? shared("1") : join(keys, ", ");
  }

  std::string frame(const Expression& call) {
    const auto ends_in = [&](std::string_view unit) {
      return std::ranges::any_of(call.frame, [&](const std::string& end) { return end.ends_with(unit); });
    };
    const bool is_whole = call.frame[0] == "UNBOUNDED_PRECEDING" && call.frame[1] == "UNBOUNDED_FOLLOWING";
    if (is_whole || (call.orders.empty() && call.bounds.empty() && !ends_in("ROWS"))) {
      return " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    }
    if (call.orders.empty()) throw unsupported_call(call, "its window needs an ORDER BY");
    if (ends_in("GROUPS") || (ends_in("RANGE") && !call.bounds.empty()))
      throw unsupported_call(call, "its frame must count ROWS, or be a RANGE with no distances");
    std::vector<std::string> ends;
    auto bound = call.bounds.begin();
    for (const auto& end : call.frame) {
      const auto words = split(end, '_');
      ends.push_back((words[0] == "EXPR" ? count(call, *bound++, 0) : words[0]) + " " + words[1]);
    }
    return fmt::format(" {} BETWEEN {} AND {}", ends_in("ROWS") ? "ROWS" : "RANGE", ends[0], ends[1]);
  }

  std::string over(const Expression& call, bool has_frame) {
    std::vector<std::string> keys;
    for (const auto& key : call.partitions) keys.push_back(shared(text_of(key)));
    std::string text = keys.empty() ? "" : "PARTITION BY " + join(keys, ", ");
    if (!call.orders.empty() || !has_frame) text += " ORDER BY " + orders(call);
    return fmt::format(" OVER ({}{})", text, has_frame ? frame(call) : "");
  }

  Scalars& scalars_;
  Rows input_;
  Values texts_;
  Values names_;
  std::map<std::string, std::string> shared_;
};

/// DuckDB takes an uncorrelated subquery's `first` value, and fails above if it counts more than one.
bool is_scalar_subquery(const Operator& step) {
  const auto& calls = step.expressions;
  return step.keys.empty() && calls.size() == 2 && calls[0].name == "first" && !calls[0].offset &&
         calls[0].orders.empty() && calls[1].name == "count_star";
}

std::string grouping_sets(const Operator& step, const Values& keys) {
  std::vector<std::string> sets;
  for (const auto& set : step.sets) {
    Values members;
    for (const std::size_t key : set) members.push_back(keys.at(key));
    sets.push_back("(" + list(members) + ")");
  }
  return fmt::format(" GROUP BY GROUPING SETS ({})", join(sets, ", "));
}

}  // namespace

Rows aggregate(Scalars& scalars, const Operator& step, Rows input) {
  Calls calls(scalars, std::move(input));
  const std::string one = calls.shared("1");
  Values keys;
  for (const auto& key : step.keys) keys.push_back(calls.column(calls.text_of(key)));
  Values values = keys;
  for (Expression call : step.expressions) {
    if (call.name == "first" && is_scalar_subquery(step)) call.name = "any_value";
    values.push_back(calls.aggregate(call, ""));
  }
  const bool has_sets = step.sets.size() > 1 && !keys.empty();
  if (step.sets.size() > 1 && keys.empty()) throw Unsupported("GROUPING SETS that are all empty");
  for (const auto& grouping : step.groupings) {
    std::string bits = "0L";
    for (const std::size_t key : grouping) {
      if (has_sets) bits = fmt::format("({} * 2 + grouping({}))", bits, keys.at(key).sql);
    }
    values.push_back({bits});
  }
  if (values.empty()) throw Unsupported("HAVING with no aggregate and no GROUP BY");
  if (!has_sets) return project(scalars, calls.rows(), values, keys.empty() ? "" : " GROUP BY " + list(keys));

  // Over no rows, Spark leaves out the grand total. A blank row makes it, and the other groups of that row are dropped.
  std::string is_total = "true";
  for (const auto& key : keys) is_total += fmt::format(" AND grouping({}) = 1", key.sql);
  values.push_back({fmt::format("count({}) > 0 OR {}", one, is_total)});
  Rows grouped = project(scalars, calls.rows(true), values, grouping_sets(step, keys));
  grouped.where.push_back(grouped.columns.back().sql);
  grouped.columns.pop_back();
  return grouped;
}

Rows add_windows(Scalars& scalars, const Operator& step, Rows input) {
  Values values = input.columns;
  Calls calls(scalars, std::move(input));
  for (auto& value : values) {
    if (!value.sql.empty()) value = calls.column(value.sql);
  }
  for (const auto& call : step.expressions) values.push_back(calls.window(call));
  return project(scalars, calls.rows(), values);
}

}  // namespace hw::engines::spark
