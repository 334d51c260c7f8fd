#include "engines/flink/translate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "engines/bound_plan.hpp"
#include "engines/flink/steps.hpp"

namespace hw::engines::flink {
namespace {

/// Each reading of a CTE is written out, so a chain of them can double at each link.
constexpr std::size_t kMostScans = 64;

Unsupported at_word(std::string construct, std::string word, std::string help = "") {
  Unsupported problem(std::move(construct), std::move(help));
  problem.word = std::move(word);
  return problem;
}

class QueryWriter {
 public:
  QueryWriter(duck::Connection& connection, const Model& model)
      : expressions_(connection, model.timezone), model_(model) {}

  Query run(const Operator& root) {
    Stream stream = build(root);
    Columns columns;
    std::vector<std::string> values;
    for (const auto& assignment : model_.assignments) {
      columns.push_back(assignment.to);
      values.push_back(assigned(stream, assignment));
    }
    const Row given = stream.columns;
    stream.columns = steps_.compute(stream, values);
    Query query{.updates = stream.updates, .is_stateless = scans_ == 1 && !stream.updates};
    for (const auto& unique : stream.unique) find_key(unique, given, query);
    const std::string select = write_messages(steps_, std::move(stream), columns, model_.sink);
    query.sql = steps_.with_clause() + "\n" + select;
    return query;
  }

 private:
  [[nodiscard]] std::size_t position_of(const Assignment& assignment) const {
    const auto& names = model_.query_columns;
    return std::ranges::find_if(names, [&](const auto& name) { return iequals(name, assignment.from.name); }) -
           names.begin();
  }

  std::string assigned(const Stream& stream, const Assignment& assignment) {
    try {
      const std::string& value = stream.columns.at(position_of(assignment));
      return within_declaration(expressions_.cast(value, assignment.from.type, assignment.to.type), assignment.to);
    } catch (Unsupported& problem) {
      problem.word = assignment.from.name;
      throw;
    }
  }

  void find_key(const std::set<std::string>& unique, const Row& given, Query& query) const {
    std::set<std::string> in_output;
    std::set<std::string> in_key;
    std::vector<std::string> names;
    for (const auto& assignment : model_.assignments) {
      const std::string& column = given[position_of(assignment)];
      // Any other cast can make two values one.
      if (!unique.contains(column) || weakest_mode(assignment.from.type, assignment.to.type) != CastMode::Strict)
        continue;
      if (in_output.insert(column).second) names.push_back(assignment.to.name);
      if (contains_name(model_.sink.key, assignment.to.name)) in_key.insert(column);
    }
    query.has_unique_key = query.has_unique_key || in_key == unique;
    if (in_output == unique && query.unique_columns.empty()) query.unique_columns = names;
  }

  Stream scan(const Operator& step) {
    const auto topic = std::ranges::find(model_.topics, step.table, &Topic::source);
    if (topic == model_.topics.end()) throw at_word("the table " + step.table.str(), step.table.table);
    if (++scans_ > kMostScans) throw Unsupported(fmt::format("over {} readings of its topics", kMostScans));
    for (const auto& column : step.columns) {
      try {
        if (!column.name.empty()) kind_of(column.type);
      } catch (const Unsupported& problem) {
        throw at_word(fmt::format("the {} column `{}` of {}", to_string(column.type), column.name, step.table.str()),
                      column.name, problem.help);
      }
    }
    return read_messages(steps_, fmt::format("topic{}", topic - model_.topics.begin() + 1), *topic, step.columns);
  }

  std::vector<std::string> values_of(const duck::typed::Expressions& list, const Stream& stream) {
    std::vector<std::string> values;
    for (const auto& expression : list) values.push_back(expressions_.value(expression, stream.columns));
    return values;
  }

  Stream filtered(const Operator& step, Stream stream) {
    if (!step.expressions.empty()) steps_.filter(stream, join(values_of(step.expressions, stream), " AND "));
    if (step.kept.empty()) return stream;
    const Row all = std::exchange(stream.columns, {});
    for (const std::size_t column : step.kept) stream.columns.push_back(all.at(column));
    return stream;
  }

  Stream distinct(const Operator& step, Stream stream) {
    bool is_whole_row = step.keys.size() == stream.columns.size();
    for (std::size_t i = 0; i < step.keys.size(); ++i)
      is_whole_row = is_whole_row && step.keys[i].form == Form::Column && step.keys[i].column == i;
    if (!is_whole_row) throw at_word("DISTINCT ON", "distinct", "use GROUP BY, or `latest: true` on the source");
    return group(steps_, expressions_, {.keys = step.keys}, std::move(stream));
  }

  Stream united(const Operator& step) {
    if (!step.all) throw at_word("this form of UNION", "union", "write UNION ALL, and DISTINCT around it");
    Stream all;
    while (all.columns.size() < step.width) all.columns.push_back(steps_.new_column());
    std::vector<std::string> selects;
    for (const auto& child : step.children) {
      Stream side = build(child);
      all.updates = all.updates || side.updates;
      for (std::size_t i = 0; i < step.width; ++i) side.columns.at(i) += " AS " + all.columns[i];
      selects.push_back(fmt::format("SELECT {} FROM {}", join(side.columns, ", "), side.name));
    }
    all.name = steps_.add(join(selects, "\n  UNION ALL "));
    return all;
  }

  Stream joined(const Operator& step) {
    if (step.name == "DELIM_JOIN" || !contains_name({"INNER", "LEFT", "RIGHT", "FULL"}, step.join_type))
      throw Unsupported("a subquery in an expression, or a SEMI or ANTI join", "write it as an inner or outer join");
    Stream left = build(step.children.at(0));
    return join_streams(steps_, expressions_, step, std::move(left), build(step.children.at(1)));
  }

  Stream build(const Operator& step) {
    const std::string& name = step.name;
    if (!step.join_type.empty()) return joined(step);
    if (name == "GET") return scan(step);
    if (name == "UNION") return united(step);
    if (name == "CTE_REF") return build(*ctes_.at(step.id));
    if (name == "MATERIALIZED_CTE") {
      ctes_[step.id] = &step.children.at(0);
      return build(step.children.at(1));
    }
    if (name == "FILTER") return filtered(step, build(step.children.at(0)));
    if (name == "DISTINCT") return distinct(step, build(step.children.at(0)));
    if (name == "AGGREGATE_AND_GROUP_BY") return group(steps_, expressions_, step, build(step.children.at(0)));
    if (name == "PROJECTION") {
      Stream stream = build(step.children.at(0));
      stream.columns = steps_.compute(stream, values_of(step.expressions, stream));
      return stream;
    }
    if (name == "WINDOW")
      throw at_word("a window function", "over", "group by `time_bucket`, or set `latest: true` on the source");
    if (name == "ORDER_BY")
      throw at_word("ORDER BY", "order", "remove it: a topic's rows have no order but their arrival");
    if (name == "LIMIT" || name == "EXCEPT" || name == "INTERSECT") throw at_word(name, name);
    throw at_word("rows that come from no topic", "values", "write them as a CASE, or send them to a topic");
  }

  Steps steps_;
  Expressions expressions_;
  const Model& model_;
  std::map<std::size_t, const Operator*> ctes_;
  std::size_t scans_ = 0;
};

}  // namespace

Query translate(duck::Connection& connection, const Model& model, const std::vector<duck::Sql>& setup,
                const duck::Sql& query) {
  duck::Connection own(connection.database());
  return QueryWriter(own, model).run(bind_plan(own, connection, model.timezone, setup, query));
}

}  // namespace hw::engines::flink
