#include "lake/deliveries.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;
using project::SinkMode;

constexpr std::string_view kOwed = "deliveries";
constexpr std::string_view kSettled = "delivery_results";

void create_tables(Lake& lake) {
  lake.connection().execute(sql(
      "CREATE TABLE IF NOT EXISTS {} (number BIGINT, delivery_key VARCHAR, sink VARCHAR, connection VARCHAR, "
      "entity VARCHAR, mode VARCHAR, key_columns VARCHAR[], schema_name VARCHAR, table_name VARCHAR, "
      "bases STRUCT(schema_name VARCHAR, table_name VARCHAR, snapshot BIGINT)[], "
      "whole BOOLEAN, has_gap BOOLEAN, write_sequence BIGINT, commit_id VARCHAR, run_id VARCHAR, owed_at TIMESTAMPTZ); "
      "CREATE TABLE IF NOT EXISTS {} (delivery_key VARCHAR, status VARCHAR, rows_sent BIGINT, run_id VARCHAR, "
      "settled_at TIMESTAMPTZ)",
      lake.bookkeeping(kOwed), lake.bookkeeping(kSettled)));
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
      lake.bookkeeping(kOwed), rest);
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
  const auto row = [&](const std::string& key, std::string_view outcome, std::optional<std::int64_t> count) {
    return sql("({}, {}, {}, {}, {})", Literal{key}, Literal{outcome}, count, Literal{run_id}, Literal{at});
  };
  std::vector<Sql> values{row(delivery.key, status, rows)};
  for (const auto& key : delivery.supersedes) values.push_back(row(key, "superseded", std::nullopt));
  lake.connection().execute(sql("INSERT INTO {} (delivery_key, status, rows_sent, run_id, settled_at) VALUES {}",
                                lake.bookkeeping(kSettled), duck::join(values)));
}

}  // namespace

std::string sink_id(const std::string& connection, const std::string& entity) {
  return dotted_part(connection) + "." + lower(entity);
}

Deliveries read_deliveries(Lake& lake) {
  if (!contains_name(bookkeeping_tables(lake, lake.current_snapshot()), kOwed)) return {};
  Deliveries deliveries;
  auto owed = select(lake, sql("ANTI JOIN {} USING (delivery_key) "
                               "QUALIFY number = max(number) OVER (PARTITION BY delivery_key) ORDER BY number",
                               lake.bookkeeping(kSettled)));
  find_snapshots(lake, owed);
  deliveries.owed = folded(std::move(owed));
  for (auto& latest : select(lake, sql("QUALIFY number = max(number) OVER (PARTITION BY sink)"))) {
    deliveries.latest[latest.sink()] = latest;
  }
  return deliveries;
}

std::optional<Delivery> latest_delivery(Lake& lake, const std::string& sink) {
  create_tables(lake);
  auto found = select(lake, sql("WHERE sink = {} ORDER BY number DESC LIMIT 1", Literal{sink}));
  if (found.empty()) return std::nullopt;
  if (found.front().commit_id != lake.commit_id()) find_snapshots(lake, found);
  return found.front();
}

void record_owed(Lake& lake, const Delivery& delivery) {
  const Sql bases = duck::join_each(delivery.bases, [](const TableVersion& base) {
    return sql("row({}, {}, {})", Literal{base.table.schema}, Literal{base.table.table}, base.snapshot);
  });
  create_tables(lake);
  const Sql table = lake.bookkeeping(kOwed);
  const std::int64_t number = lake.connection().integer(sql("SELECT max(number) FROM {}", table)) + 1;
  lake.connection().execute(sql(
      "INSERT INTO {} (number, delivery_key, sink, connection, entity, mode, key_columns, schema_name, table_name, "
      "bases, whole, has_gap, write_sequence, commit_id, run_id, owed_at) "
      "VALUES ({}, {}, {}, {}, {}, {}, [{}], {}, {}, [{}], {}, {}, {}, {}, {}, {})",
      table, number, Literal{delivery.key}, Literal{delivery.sink()}, Literal{delivery.connection},
      Literal{delivery.entity}, Literal{to_string(delivery.mode)}, duck::literals(delivery.key_columns),
      Literal{delivery.table.schema}, Literal{delivery.table.table}, bases, delivery.whole, delivery.has_gap,
      delivery.write_sequence, Literal{lake.commit_id()}, Literal{delivery.run_id}, Literal{format_instant(now())}));
}

void record_delivered(Lake& lake, const Delivery& delivery, const std::string& run_id, std::int64_t rows) {
  settle(lake, delivery, "delivered", rows, run_id);
}

void record_skipped(Lake& lake, const Delivery& delivery, const std::string& run_id) {
  settle(lake, delivery, "skipped", std::nullopt, run_id);
}

}  // namespace hw::lake
