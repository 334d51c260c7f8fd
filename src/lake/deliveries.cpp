#include "lake/deliveries.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/bookkeeping_table.hpp"
#include "lake/files/identity.hpp"
#include "lake/snapshot_log.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;
using project::SinkMode;

constexpr BookkeepingTable kOwed{
    "deliveries",
    "number BIGINT, delivery_key VARCHAR, sink VARCHAR, connection VARCHAR, entity VARCHAR, mode VARCHAR, "
    "key_columns VARCHAR[], schema_name VARCHAR, table_name VARCHAR, "
    "bases STRUCT(schema_name VARCHAR, table_name VARCHAR, snapshot BIGINT)[], "
    "whole BOOLEAN, has_gap BOOLEAN, write_sequence BIGINT, commit_id VARCHAR, run_id VARCHAR, owed_at TIMESTAMPTZ"};
constexpr BookkeepingTable kSettled{
    "delivery_results",
    "delivery_key VARCHAR, status VARCHAR, rows_sent BIGINT, run_id VARCHAR, settled_at TIMESTAMPTZ"};
constexpr BookkeepingTable kConfirmed{"delivery_confirmations",
                                      "delivery_key VARCHAR, run_id VARCHAR, confirmed_at TIMESTAMPTZ"};

void create_tables(Lake& lake) {
  for (const auto& table : {kOwed, kSettled}) create_bookkeeping_table(lake, table);
}

void record_row(Lake& lake, const BookkeepingTable& table, const nlohmann::json& row) {
  record_rows(lake, table, std::vector<nlohmann::json>(1, row));
}

SinkMode parse_mode(std::string_view text) {
  for (const SinkMode mode : {SinkMode::Append, SinkMode::Merge}) {
    if (text == to_string(mode)) return mode;
  }
  return SinkMode::Replace;
}

/// `rest` follows FROM and the table.
std::vector<Delivery> select(Lake& lake, const Sql& rest) {
  const Sql query = sql(
      "SELECT delivery_key, schema_name, table_name, connection, entity, mode, CAST(to_json(key_columns) AS VARCHAR), "
      "CAST(to_json(bases) AS VARCHAR), whole, has_gap, write_sequence, commit_id, run_id, epoch_us(owed_at) FROM {} "
      "{}",
      lake.bookkeeping(kOwed.name), rest);
  std::vector<Delivery> deliveries;
  for (const auto& row : lake.connection().query(query).rows) {
    Delivery delivery{.key = row.text(0),
                      .table = {row.text(1), row.text(2)},
                      .connection = row.text(3),
                      .entity = row.text(4),
                      .mode = parse_mode(row.text(5)),
                      .key_columns = nlohmann::json::parse(row.text(6)),
                      .whole = row.boolean(8),
                      .has_gap = row.boolean(9),
                      .write_sequence = row.integer(10),
                      .commit_id = row.text(11),
                      .run_id = row.text(12),
                      .owed_at = Instant(std::chrono::microseconds(row.integer(13)))};
    for (const auto& base : nlohmann::json::parse(row.text(7))) {
      delivery.bases.push_back({{base.at("schema_name"), base.at("table_name")}, base.at("snapshot")});
    }
    deliveries.push_back(std::move(delivery));
  }
  return deliveries;
}

void find_snapshots(Lake& lake, std::vector<Delivery>& deliveries) {
  if (deliveries.empty()) return;
  std::vector<std::string> commits;
  for (const auto& delivery : deliveries) commits.push_back(delivery.commit_id);
  const Sql query =
      sql("SELECT id, snapshot_id FROM (SELECT DISTINCT unnest([{}]) AS id) JOIN {} ON contains(commit_extra_info, id)",
          duck::literals(commits), lake.metadata("ducklake_snapshot_changes"));
  std::map<std::string, SnapshotId> snapshots;
  for (const auto& row : lake.connection().query(query).rows) snapshots[row.text(0)] = row.integer(1);
  for (auto& delivery : deliveries) delivery.snapshot = snapshots[delivery.commit_id];
}

constexpr std::string_view kOverwrittenKey = "headwater_overwritten";

std::vector<std::string> overwritten_keys(const Lake& lake) {
  const Sql query =
      sql("SELECT value FROM {} WHERE key = {}", lake.metadata("ducklake_metadata"), Literal{kOverwrittenKey});
  std::vector<std::string> keys;
  for (const auto& row : lake.connect_plain().query(query).rows) keys.push_back(row.text(0));
  return keys;
}

/// An append is never folded into another, since it may have arrived under its own key.
bool supersedes(const Delivery& newer, const Delivery& older) {
  return newer.mode == SinkMode::Replace || (newer.mode == SinkMode::Merge && older.mode == SinkMode::Merge);
}

/// The older one may or may not have arrived. The newer one's bases have its version, and gain those before it.
void absorb(Delivery& newer, const Delivery& older) {
  newer.supersedes.push_back(older.key);
  newer.supersedes.insert(newer.supersedes.end(), older.supersedes.begin(), older.supersedes.end());
  if (newer.mode == SinkMode::Replace) return;
  newer.bases.insert(newer.bases.end(), older.bases.begin(), older.bases.end());
  newer.whole = newer.whole || older.whole || older.bases.empty();
  newer.has_gap = newer.has_gap || older.has_gap;
}

std::vector<Delivery> folded(std::vector<Delivery> all) {
  std::vector<Delivery> kept;
  for (auto& delivery : all) {
    const std::string sink = delivery.sink();
    for (std::size_t i = kept.size(); i-- > 0;) {
      if (kept[i].sink() != sink) continue;
      if (!supersedes(delivery, kept[i])) break;
      absorb(delivery, kept[i]);
      kept.erase(kept.begin() + i);
    }
    delivery.needs = {delivery.snapshot};
    for (const auto& base : delivery.bases) delivery.needs.push_back(base.snapshot);
    kept.push_back(std::move(delivery));
  }
  return kept;
}

void settle(Lake& lake, const Delivery& delivery, std::string_view status, std::optional<std::int64_t> rows,
            const std::string& run_id) {
  const std::string at = format_instant(now());
  const auto row = [&](const std::string& key, std::string_view outcome, const nlohmann::json& count) {
    return nlohmann::json{
        {"delivery_key", key}, {"status", outcome}, {"rows_sent", count}, {"run_id", run_id}, {"settled_at", at}};
  };
  std::vector<nlohmann::json> settled(1, row(delivery.key, status, rows ? nlohmann::json(*rows) : nlohmann::json()));
  for (const auto& key : delivery.supersedes) settled.push_back(row(key, "superseded", nullptr));
  record_rows(lake, kSettled, settled);
}

}  // namespace

std::string sink_id(const std::string& connection, const std::string& entity) {
  return dotted_part(connection) + "." + lower(entity);
}

Deliveries read_deliveries(Lake& lake) {
  if (!contains_name(bookkeeping_tables(lake, lake.current_snapshot()), kOwed.name)) return {};
  Deliveries deliveries;
  auto owed = select(lake, sql("ANTI JOIN {} USING (delivery_key) "
                               "QUALIFY number = max(number) OVER (PARTITION BY delivery_key) ORDER BY number",
                               lake.bookkeeping(kSettled.name)));
  find_snapshots(lake, owed);
  deliveries.owed = folded(std::move(owed));
  const auto overwritten = overwritten_keys(lake);
  for (auto& latest : select(lake, sql("QUALIFY number = max(number) OVER (PARTITION BY sink)"))) {
    latest.is_overwritten = contains_name(overwritten, latest.key);
    deliveries.latest[latest.sink()] = latest;
  }
  return deliveries;
}

std::optional<Delivery> latest_delivery(Lake& lake, const std::string& sink) {
  create_tables(lake);
  auto found = select(lake, sql("WHERE sink = {} ORDER BY number DESC LIMIT 1", Literal{sink}));
  if (found.empty()) return std::nullopt;
  if (found.front().commit_id != lake.commit_id()) find_snapshots(lake, found);
  found.front().is_overwritten = contains_name(overwritten_keys(lake), found.front().key);
  return found.front();
}

void record_overwritten(Lake& lake, const std::string& delivery_key) {
  lake.connect_plain().execute(sql("INSERT INTO {} (key, value) VALUES ({}, {})", lake.metadata("ducklake_metadata"),
                                   Literal{kOverwrittenKey}, Literal{delivery_key}));
}

std::optional<TableVersion> sent_version(Lake& lake, const Delivery& delivery) {
  auto writes = select_writes(lake, sql("WHERE table_id = (SELECT any_value(table_id) FROM {0} WHERE sequence = {1}) "
                                        "AND sequence >= {1} ORDER BY sequence LIMIT 2",
                                        lake.bookkeeping("writes"), delivery.write_sequence));
  read_snapshot_log(lake).place(writes);
  if (writes.empty()) return std::nullopt;
  const auto& snapshot = writes.front().snapshot;
  return snapshot ? std::optional(TableVersion{writes.front().name, *snapshot}) : std::nullopt;
}

SinkRecord read_sink_record(const Lake& lake, duck::Connection& duck, const Delivery& delivery) {
  const bool has_confirmations = duck.integer(sql("SELECT count(*) FROM {} WHERE table_name = {}",
                                                  lake.metadata("ducklake_table"), Literal{kConfirmed.name})) > 0;
  const Sql confirmed = has_confirmations ? sql("SELECT delivery_key FROM {}", lake.bookkeeping(kConfirmed.name))
                                          : sql("SELECT '' WHERE false");
  // Sending no row says nothing of what the sink holds.
  const Sql query = sql(
      "SELECT delivery_key, delivery_key IN ({0}), status = 'skipped' OR (status = 'delivered' AND (rows_sent > 0 OR "
      "mode = 'replace')) FROM {2} LEFT JOIN {1} USING (delivery_key) WHERE sink = {3} ORDER BY number",
      confirmed, lake.bookkeeping(kSettled.name), lake.bookkeeping(kOwed.name), Literal{delivery.sink()});
  SinkRecord record{.rewound_at = last_rewind(lake, duck)};
  bool is_earlier = true;
  for (const auto& row : duck.query(query).rows) {
    record.keys.insert(row.text(0));
    if (row.text(0) == delivery.key) {
      is_earlier = false;
      record.is_confirmed = row.boolean(1);
    }
    if (is_earlier && (row.boolean(1) || row.boolean(2))) record.last_settled = row.text(0);
  }
  return record;
}

void record_owed(Lake& lake, const Delivery& delivery) {
  auto bases = nlohmann::json::array();
  for (const auto& base : delivery.bases)
    bases.push_back(
        {{"schema_name", base.table.schema}, {"table_name", base.table.table}, {"snapshot", base.snapshot}});
  create_tables(lake);
  const std::int64_t last = lake.connection().integer(sql("SELECT max(number) FROM {}", lake.bookkeeping(kOwed.name)));
  record_row(lake, kOwed,
             {{"number", last + 1},
              {"delivery_key", delivery.key},
              {"sink", delivery.sink()},
              {"connection", delivery.connection},
              {"entity", delivery.entity},
              {"mode", to_string(delivery.mode)},
              {"key_columns", delivery.key_columns},
              {"schema_name", delivery.table.schema},
              {"table_name", delivery.table.table},
              {"bases", bases},
              {"whole", delivery.whole},
              {"has_gap", delivery.has_gap},
              {"write_sequence", delivery.write_sequence},
              {"commit_id", lake.commit_id()},
              {"run_id", delivery.run_id},
              {"owed_at", format_instant(now())}});
}

void record_confirmed(Lake& lake, const Delivery& delivery, const std::string& run_id) {
  record_row(lake, kConfirmed,
             {{"delivery_key", delivery.key}, {"run_id", run_id}, {"confirmed_at", format_instant(now())}});
}

void record_delivered(Lake& lake, const Delivery& delivery, const std::string& run_id, std::int64_t rows) {
  settle(lake, delivery, "delivered", rows, run_id);
}

void record_skipped(Lake& lake, const Delivery& delivery, const std::string& run_id) {
  settle(lake, delivery, "skipped", std::nullopt, run_id);
}

}  // namespace hw::lake
