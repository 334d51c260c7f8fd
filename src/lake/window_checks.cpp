#include "lake/window_checks.hpp"

#include <nlohmann/json.hpp>

#include "lake/bookkeeping_table.hpp"

namespace hw::lake {

NLOHMANN_JSON_SERIALIZE_ENUM(LateWindow::Cause, {{LateWindow::Cause::OnlyCopy, "only_copy"},
                                                 {LateWindow::Cause::Changed, "changed"},
                                                 {LateWindow::Cause::Rebuilt, "rebuilt"}})

namespace {

constexpr BookkeepingTable kWindowChecksTable{
    kWindowChecks, "table_id VARCHAR, sequence BIGINT, snapshot BIGINT, inputs VARCHAR, late VARCHAR"};

Instant from_microseconds(const nlohmann::json& count) {
  return Instant(std::chrono::microseconds(count.get<std::int64_t>()));
}

}  // namespace

void insert_window_checks(Lake& lake, const WindowChecks& checks) {
  std::vector<nlohmann::json> rows;
  for (const auto& [table_id, check] : checks) {
    nlohmann::json late = nlohmann::json::array();
    for (const LateWindow& one : check.late) {
      late.push_back({{"start_us", one.window.start.time_since_epoch().count()},
                      {"end_us", one.window.end.time_since_epoch().count()},
                      {"cause", one.cause},
                      {"input", one.input},
                      {"sequence", one.sequence}});
    }
    rows.push_back({{"table_id", table_id},
                    {"sequence", check.sequence},
                    {"snapshot", check.snapshot},
                    {"inputs", nlohmann::json(check.inputs).dump()},
                    {"late", late.dump()}});
  }
  record_rows(lake, kWindowChecksTable, rows);
}

WindowChecks select_window_checks(Lake& lake) {
  const auto latest = lake.connection().query(
      duck::sql("SELECT table_id, sequence, snapshot, inputs, late FROM (FROM {} QUALIFY row_number() OVER (PARTITION "
                "BY table_id "
                "ORDER BY snapshot DESC) = 1) c WHERE NOT EXISTS (FROM {} w WHERE w.table_id = c.table_id AND "
                "w.sequence > c.sequence AND w.operation IN ('replace', 'rollback'))",
                lake.bookkeeping(kWindowChecks), lake.bookkeeping("writes")));
  WindowChecks checks;
  for (const duck::Row& row : latest.rows) {
    WindowCheck& check = checks[row.text(0)] = {row.integer(1), row.integer(2)};
    nlohmann::json::parse(row.text(3)).get_to(check.inputs);
    for (const auto& one : nlohmann::json::parse(row.text(4))) {
      check.late.push_back({{from_microseconds(one.at("start_us")), from_microseconds(one.at("end_us"))},
                            one.at("cause").get<LateWindow::Cause>(),
                            one.at("input").get<std::string>(),
                            one.at("sequence").get<std::int64_t>()});
    }
  }
  return checks;
}

}  // namespace hw::lake
