#include "lake/run_log.hpp"

#include <chrono>
#include <limits>

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

Sql run_log(const Lake& lake) { return lake.metadata("headwater_runs"); }

duck::Table from_run_log(Lake& lake, const Sql& select, const Sql& rest) {
  try {
    return lake.plain_connection().query(sql("{} FROM {} {}", select, run_log(lake), rest));
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type != "catalog") throw;
    return {};  // no run has been logged yet
  }
}

std::vector<RunEntry> select_runs(Lake& lake, const Sql& details, const Sql& where, std::int64_t limit) {
  const duck::Table found = from_run_log(lake, sql("SELECT run_id, started, has_ended, summary, {}", details),
                                         sql("{} QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY has_ended "
                                             "DESC, logged) = 1 ORDER BY started DESC LIMIT {}",
                                             where, limit));
  std::vector<RunEntry> entries;
  for (const auto& row : found.rows)
    entries.push_back({row.text(0), row.integer(1), row.integer(2) != 0, row.text(3), row.text(4)});
  return entries;
}

}  // namespace

void log_runs(Lake& lake, const std::vector<RunEntry>& entries) {
  std::int64_t logged =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()).time_since_epoch().count();
  const Sql rows = duck::join_each(entries, [&](const RunEntry& entry) {
    return sql("({}, {}, {}, {}, {}, {})", Literal{entry.run_id}, entry.order, logged++, entry.has_ended ? 1 : 0,
               Literal{entry.summary}, Literal{entry.details});
  });
  lake.plain_connection().execute(
      sql("CREATE TABLE IF NOT EXISTS {0} (run_id VARCHAR, started BIGINT, logged BIGINT, has_ended BIGINT, "
          "summary VARCHAR, details VARCHAR); INSERT INTO {0} VALUES {1}",
          run_log(lake), rows));
}

std::vector<RunEntry> read_runs(Lake& lake, std::int64_t limit) { return select_runs(lake, sql("''"), {}, limit); }

std::vector<RunEntry> read_runs_since(Lake& lake, std::int64_t order) {
  return select_runs(lake, sql("details"), sql("WHERE started >= {}", order), std::numeric_limits<std::int32_t>::max());
}

std::string run_log_mark(Lake& lake) {
  const duck::Table found = from_run_log(lake, sql("SELECT max(logged)"), {});
  return found.rows.empty() ? "" : found.rows[0].text(0);
}

std::optional<RunEntry> read_run(Lake& lake, const std::string& run_id) {
  auto found = select_runs(lake, sql("details"), sql("WHERE run_id = {}", Literal{run_id}), 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::string last_logged_run(Lake& lake) {
  const duck::Table found = from_run_log(lake, sql("SELECT run_id"), sql("ORDER BY logged DESC LIMIT 1"));
  return found.rows.empty() ? "" : found.rows[0].text(0);
}

void erase_run_details(Lake& lake) {
  if (!last_logged_run(lake).empty()) lake.plain_connection().execute(sql("UPDATE {} SET details = ''", run_log(lake)));
}

}  // namespace hw::lake
