#include "duck/bind.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "duck/plan_json.hpp"
#include "duck/plan_reader.hpp"
#include "duck/query_outline.hpp"

namespace hw::duck {
namespace {

// A plan does not name its output, but a reference to a CTE does.
constexpr std::string_view kBefore = "WITH __headwater_query AS (";
constexpr std::string_view kAfter = "\n) SELECT 1 FROM __headwater_query";

std::vector<Row> serialize_plans(Connection& connection, const std::vector<std::string>& statements) {
  return connection
      .query(sql("SELECT json_serialize_plan(statement, optimize := false, skip_null := true, skip_default := true) "
                 "FROM unnest([{}]) AS statements(statement)",
                 literals(statements)))
      .rows;
}

/// The parser counts characters, and the binder bytes.
SqlError with_byte_position(SqlError error, std::string_view statement) {
  // Preparing a statement puts words before the parser's JSON.
  if (error.message.starts_with("Parser Error: {")) error = parse_error(error.message.substr(error.message.find('{')));
  if (!error.position) return error;
  std::size_t offset = std::min(*error.position, statement.size());
  if (error.subtype == "SYNTAX_ERROR") {
    const auto continues = [&](std::size_t at) { return (static_cast<unsigned char>(statement[at]) & 0xC0U) == 0x80U; };
    offset = 0;
    for (std::size_t left = *error.position; left > 0 && offset < statement.size(); --left) {
      ++offset;
      while (offset < statement.size() && continues(offset)) ++offset;
    }
  }
  error.position = offset;
  return error;
}

/// A CTE renames the second `a` to `a_1`.
bool may_be_renamed(const Columns& columns) {
  return std::ranges::any_of(columns, [&](const Column& column) {
    const std::size_t mark = column.name.rfind('_');
    return mark != std::string::npos && parse_integer(column.name.substr(mark + 1)) &&
           find_column(columns, column.name.substr(0, mark)) != nullptr;
  });
}

/// A bare NULL has no type inside a CTE, and is an INTEGER in a result.
void give_nulls_a_type(Type& type) {
  if (type.id == TypeId::Null) type.id = TypeId::Integer;
  for (Field& field : type.fields) give_nulls_a_type(field.type);
}

std::optional<Bound> read_wrapped(Connection& connection, const Sql& query, const PlanJson& document) {
  const PlanJson root = document["plans"].at(0);
  const PlanJson reference = root["children"].at(1)["children"].at(0);
  const std::vector<PlanJson> names = reference["bound_columns"].items();
  const std::vector<PlanJson> types = reference["chunk_types"].items();
  if (names.empty() || names.size() != types.size()) return std::nullopt;
  const QueryOutline outline(query.text());
  // A stray `)` closes the CTE around the query, and could make sense there.
  if (!outline.is_balanced()) return std::nullopt;
  Bound bound;
  bound.columns.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    bound.columns.push_back({std::string(names[i].text()), types[i].type()});
    give_nulls_a_type(bound.columns.back().type);
  }
  if (may_be_renamed(bound.columns)) {
    const Columns described = connection.describe(query);
    for (std::size_t i = 0; i < names.size(); ++i) bound.columns[i].name = described.at(i).name;
  }
  bound.plan = std::make_shared<Plan>(
      Plan{read_operators(root["children"].at(0), {outline, kBefore.size()}), outline.place(bound.columns)});
  return bound;
}

/// For a statement that is known to bind.
Bound with_plan(Connection& connection, const Sql& statement, Columns columns) {
  Bound bound{.columns = std::move(columns)};
  PlanParser parser;
  const PlanJson document = parser.parse(serialize_plans(connection, {statement.text()}).at(0).text(0));
  if (!document) {
    bound.why_no_plan = "the query is nested too deeply to follow";
  } else if (document["error"].flag()) {
    bound.why_no_plan = "DuckDB cannot show its plan: " + std::string(document["error_message"].text());
  } else {
    const QueryOutline outline(statement.text());
    bound.plan = std::make_shared<Plan>(
        Plan{read_operators(document["plans"].at(0), {outline, 0}), outline.place(bound.columns)});
  }
  return bound;
}

}  // namespace

std::vector<BindResult> bind_queries(Connection& connection, const std::vector<Sql>& queries) {
  if (queries.empty()) return {};
  std::vector<std::string> wrapped;
  wrapped.reserve(queries.size());
  for (const Sql& query : queries) wrapped.push_back(std::string(kBefore).append(query.text()).append(kAfter));
  std::vector<Row> plans(queries.size(), Row{{std::nullopt}});
  try {
    plans = serialize_plans(connection, wrapped);
  } catch (const QueryFailure&) {  // NOLINT(bugprone-empty-catch): each is bound alone below, which finds the culprit
  }

  std::vector<BindResult> results;
  results.reserve(queries.size());
  PlanParser parser;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const Sql& query = queries[i];
    try {
      std::optional<Bound> bound = read_wrapped(connection, query, parser.parse(plans.at(i).text(0)));
      results.emplace_back(bound ? std::move(*bound) : with_plan(connection, query, connection.describe(query)));
    } catch (const QueryFailure& failure) {
      results.emplace_back(with_byte_position(failure.error, query.text()));
    }
  }
  return results;
}

BindResult bind_write(Connection& connection, const Sql& statement) {
  try {
    connection.describe(statement);
    return with_plan(connection, statement, {});
  } catch (const QueryFailure& failure) {
    return with_byte_position(failure.error, statement.text());
  }
}

}  // namespace hw::duck
