#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"
#include "run/unit_tests.hpp"
#include "run/unit_tests/differences.hpp"
#include "run/unit_tests/typed_rows.hpp"

namespace hw::run {
namespace {

const Code kFailed{"HW0063", "a unit test failed",
                   "On the rows that the test gives, the model's query failed or returned other rows than it expects. "
                   "Order does not matter, and only the columns named under `expect` are compared. In the table, `*` "
                   "marks a returned value that differs from the expected one above it."};

/// Rows beyond those expected that are read. More would only make the failure slower.
constexpr std::size_t kMostExtraRows = 10000;

using duck::Identifier;
using duck::Sql;
using duck::sql;

/// Temporary macros hide DuckDB's own functions. `current_timestamp`, `localtime` and the other keywords, and macros
/// such as `ago`, are looked up under these names too.
constexpr duck::Pattern kClock = R"(
CREATE TEMP MACRO now() AS coalesce(CAST(getvariable('headwater_now') AS TIMESTAMPTZ), system.main.now());
CREATE TEMP MACRO get_current_timestamp() AS now();
CREATE TEMP MACRO transaction_timestamp() AS now();
CREATE TEMP MACRO today() AS CAST(now() AS DATE);
CREATE TEMP MACRO "current_date"() AS CAST(now() AS DATE);
CREATE TEMP MACRO get_current_time() AS CAST(now() AS TIMETZ);
CREATE TEMP MACRO current_localtimestamp() AS CAST(now() AS TIMESTAMP);
CREATE TEMP MACRO current_localtime() AS CAST(CAST(now() AS TIMESTAMP) AS TIME);
CREATE TEMP MACRO age(a) AS system.main.age(CAST(CAST(now() AS DATE) AS TIMESTAMP), a), (a, b) AS system.main.age(a, b)
)";

/// The query's columns as the model's contract has them.
Assignments to_contract(const Columns& columns, const project::Node& model) {
  Assignments assignments;
  for (const auto& declared : model.write.contract->columns) {
    const Column* from = find_column(columns, declared.name);
    if (from == nullptr) throw Failure(kFailed, fmt::format("the query has no column `{}`", declared.name));
    // The inputs of a test may hold NULL where the real ones never do.
    assignments.push_back({.from = {from->name, from->type},
                           .to = {declared.name, declared.type},
                           .mode = model.write.cast,
                           .stored = false});
  }
  return assignments;
}

/// `columns` of `rows` as text, and then `is_expected`.
Sql as_compared(const Sql& rows, const Columns& columns, bool is_expected) {
  std::vector<Sql> cells;
  for (const auto& column : columns) {
    const Identifier name{column.name};
    cells.push_back(column.type.id == TypeId::Json ? sql("CAST(json({}) AS VARCHAR)", name)
                                                   : sql("CAST({} AS VARCHAR)", name));
  }
  cells.push_back(duck::to_sql(is_expected));
  return sql("SELECT {} FROM ({}\n)", duck::join(cells), rows);
}

std::string summary(const RowDifferences& differences, std::size_t expected, std::size_t returned) {
  const bool cut_short = returned == expected + kMostExtraRows;
  const auto rows = [](std::size_t count) { return count_of(static_cast<std::int64_t>(count), "row"); };
  if (expected == returned) return rows(differences.missing) + (differences.missing == 1 ? " differs" : " differ");
  return fmt::format("it expects {}, but the model returned {}{}", rows(expected), cut_short ? "at least " : "",
                     rows(returned));
}

}  // namespace

duck::Connection& UnitTestRunner::connection() {
  if (!connection_) {
    connection_.emplace(duck::Database({.timezone = project_.settings.timezone}));
    // With one thread, aggregates that depend on the order of rows give the same answer each time.
    connection_->execute(sql("SET threads = 1"));
  }
  return *connection_;
}

void UnitTestRunner::set_clock(const std::optional<std::string>& now) {
  if (!now && !has_clock_) return;
  if (!has_clock_) connection().execute(sql(kClock));
  has_clock_ = true;
  connection().execute(now ? sql("SET VARIABLE headwater_now = CAST({} AS TIMESTAMPTZ)", duck::Literal{*now})
                           : sql("RESET VARIABLE headwater_now"));
}

std::optional<Diagnostic> UnitTestRunner::compare(const UnitTest& test) {
  const project::Node& model = project_.nodes[test.model];
  Sql query = test.script.statements.back().sql();
  const std::size_t most_rows = test.expected.items.size() + kMostExtraRows;
  if (!test.columns) {
    // A PIVOT with no IN list cannot be described without running it.
    connection().execute(sql("CREATE TEMP TABLE _headwater_result AS FROM ({}\n) LIMIT {}", query, most_rows));
    query = sql("FROM _headwater_result");
  }
  Columns columns = test.columns ? *test.columns : connection().describe(query);
  if (model.write.contract) {
    query = duck::convert_query(query, to_contract(columns, model));
    columns = model.write.contract->columns;
  }

  Diagnostics problems;
  TypedRows typed;
  check_row_shapes(test.expected, columns, model.name.str(), problems);
  columns = columns_named(test.expected, columns);
  const Sql expected_rows = typed.query(test.expected, columns, problems);
  if (!test.columns) {
    for (const auto& [position, problem] : typed.misfits(connection())) problems.push_back(problem);
  }
  if (!problems.empty()) return problems.front();

  const Sql both = sql("({} LIMIT {}) UNION ALL ({})", as_compared(query, columns, false), most_rows,
                       as_compared(expected_rows, columns, true));
  std::vector<duck::Row> expected;
  std::vector<duck::Row> actual;
  for (auto& row : connection().query(both).rows) {
    auto& side = row.boolean(columns.size()) ? expected : actual;
    row.values.pop_back();
    side.push_back(std::move(row));
  }
  const RowDifferences differences = compare_rows(columns, expected, actual);
  if (differences.table.empty()) return std::nullopt;
  Diagnostic failure = error(kFailed,
                             fmt::format("the unit test `{}` of {} failed: {}", test.name, model.name.str(),
                                         summary(differences, expected.size(), actual.size())),
                             test.span, fmt::format("fix {}, or what the test expects", model.span.file->path));
  if (!columns.empty()) failure.notes.push_back(differences.table.substr(0, differences.table.size() - 1));
  return failure;
}

std::optional<Diagnostic> UnitTestRunner::run(const UnitTest& test) {
  std::vector<Sql> setup = {sql("BEGIN"), test.inputs};
  for (const auto& macro : test.script.macros) setup.push_back(macro.sql());
  for (const auto& statement : test.script.statements) setup.push_back(statement.sql());
  setup.pop_back();
  std::optional<Diagnostic> result;
  try {
    set_clock(test.now);
    connection().execute(duck::join(setup, "\n;\n"));
    result = compare(test);
  } catch (const Interrupted&) {
    throw;
  } catch (const Failure& failure) {
    const project::Node& model = project_.nodes[test.model];
    result =
        error(kFailed, fmt::format("the unit test `{}` of {} failed: {}", test.name, model.name.str(), failure.what()),
              test.span, fmt::format("fix {}, or the rows that the test gives", model.span.file->path));
  }
  if (connection_) connection_->rollback();
  return result;
}

}  // namespace hw::run
