#include "live/sample.hpp"

#include <fmt/core.h>

#include <future>
#include <nlohmann/json.hpp>

#include "analysis/bind/sql_errors.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "duck/references.hpp"
#include "lake/lake.hpp"
#include "lake/table.hpp"
#include "live/lake_only.hpp"
#include "run/write/model_sql.hpp"

namespace hw::live {

const Code kSampleLimit{"HW1801", "a query passed its limits",
                        "An editor's preview and an agent's query each have a limit on their time. `headwater query` "
                        "has none, and `headwater mcp --query-timeout` sets the agent's."};

namespace {

using duck::sql;
using report::Json;

constexpr int kLongestValue = 500;
constexpr std::int64_t kLargestExact = std::int64_t{1} << 53U;

Json typed_value(const std::optional<std::string>& text, const Type& type) {
  if (!text) return nullptr;
  if (type.id == TypeId::Boolean) return *text == "true";
  const auto number = is_integer(type.id) ? parse_integer(*text) : std::nullopt;
  return number && *number > -kLargestExact && *number < kLargestExact ? Json(*number) : Json(*text);
}

Json read_sample(duck::Connection& connection, const analysis::Script& script, const SampleLimits& limits) {
  run::RunnableSql runnable = run::runnable(script);
  // One snapshot for the whole query, whatever a run commits meanwhile.
  connection.execute(sql("BEGIN"));
  run::set_up(connection, runnable);
  if (runnable.mentions("pivot") && duck::find_references(connection, {runnable.query})[0].dynamic_pivot)
    runnable.query = sql("FROM {}", lake::StagedRows(connection, runnable.query).table());
  const Columns columns = connection.describe(runnable.query);
  const duck::Table found = connection.query(sql(
      "SELECT if(length(COLUMNS(*)) > {0}, left(COLUMNS(*), {0}) || '…', COLUMNS(*)) FROM ({1}) LIMIT {2} OFFSET {3}",
      kLongestValue, duck::as_text(runnable.query), limits.rows + 1, limits.skipped));
  Json json = {{"columns", Json::array()}, {"rows", Json::array()}, {"truncated", found.rows.size() > limits.rows}};
  for (const Column& column : columns)
    json["columns"].push_back({{"name", column.name}, {"type", to_string(column.type)}});
  for (std::size_t row = 0; row < std::min(limits.rows, found.rows.size()); ++row) {
    Json& values = json["rows"].emplace_back(Json::array());
    for (std::size_t i = 0; i < columns.size(); ++i)
      values.push_back(typed_value(found.rows[row].values.at(i), columns[i].type));
  }
  return json;
}

Diagnostic explain_sample(const duck::QueryFailure& failure, const analysis::Script& script, lake::Lake& lake) {
  if (!contains_name({"binder", "catalog", "parser"}, failure.error.type)) return failure.diagnostic;
  std::vector<std::string> names;
  for (const auto& entry : lake::read_state(lake).tables) names.push_back(entry.second.name.str());
  Diagnostic diagnostic = analysis::explain_sql_error(failure.error, script.statements.back(), names);
  if (analysis::is_missing_table(failure.error)) {
    diagnostic.message += " in the lake";
    diagnostic.help = "only what `headwater run` has built can be read";
  }
  return diagnostic;
}

}  // namespace

Json sample_rows(const project::Project& project, const analysis::Script& script, const SampleLimits& limits) {
  const auto lake = lake::Lake::open_or_empty(project);
  duck::Connection connection = lake->connect();
  if (limits.lake_only) confine_to_lake(*lake, connection, script);
  const Cancellation cancellation;
  const OnInterrupt pass_on([&] { cancellation.cancel(); });
  auto rows = std::async(std::launch::async, [&] {
    const CancellationScope scope(cancellation);
    return read_sample(connection, script, limits);
  });
  if (rows.wait_for(limits.time) != std::future_status::ready) {
    cancellation.cancel();
    throw Failure(kSampleLimit, "the query took longer than " + format_duration(limits.time), {},
                  "filter it, or use `headwater query`, which has no limit");
  }
  try {
    return rows.get();
  } catch (const duck::QueryFailure& failure) {
    throw Failure(explain_sample(failure, script, *lake));
  }
}

}  // namespace hw::live
