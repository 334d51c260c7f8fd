#include "project/rendering.hpp"

namespace hw::project {
namespace {

const Code kTemplateQuery{"HW1703", "a template's query is refused",
                          "While a model is rendered, its queries may only read, and each may return at most "
                          "1,000,000 rows. Statements that write belong in a hook."};

constexpr std::size_t kMostTemplateRows = 1'000'000;

}  // namespace

Warehouse::Rows read_rows(duck::Connection& connection, const duck::Sql& query) {
  Warehouse::Rows result{connection.describe(query)};
  if (!connection.is_query(query)) {
    throw Failure(kTemplateQuery, "a template's query may only read", {}, "move the statement to a hook");
  }
  result.rows = connection.query(duck::sql("{} LIMIT {}", duck::as_text(query), kMostTemplateRows + 1)).rows;
  if (result.rows.size() > kMostTemplateRows) {
    throw Failure(kTemplateQuery, "a template's query returns more than 1,000,000 rows", {},
                  "aggregate or filter them in the query");
  }
  return result;
}

}  // namespace hw::project
