#include "lake/bookkeeping.hpp"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/install.hpp"
#include "base/redact.hpp"
#include "lake/bookkeeping_table.hpp"
#include "lake/window_checks.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;
using Json = nlohmann::json;

constexpr BookkeepingTable kWrites{
    "writes",
    "sequence BIGINT, schema_name VARCHAR, table_name VARCHAR, table_id VARCHAR, operation VARCHAR, strategy VARCHAR, "
    "layout VARCHAR, run_id VARCHAR, commit_id VARCHAR, base_snapshot BIGINT, written_at TIMESTAMPTZ, "
    "columns STRUCT(name VARCHAR, type VARCHAR, nullable BOOLEAN)[], founding_columns VARCHAR[], rows_written BIGINT, "
    "rows_total BIGINT, window_start TIMESTAMPTZ, window_end TIMESTAMPTZ, "
    "inputs STRUCT(lake VARCHAR, relation VARCHAR, snapshot BIGINT)[], renamed_from VARCHAR, restored_sequence BIGINT, "
    "fingerprint JSON, versions JSON, headwater_version VARCHAR"};
constexpr BookkeepingTable kFailedWindows{"failed_windows",
                                          "sequence BIGINT, schema_name VARCHAR, table_name VARCHAR, table_id VARCHAR, "
                                          "run_id VARCHAR, failed_at TIMESTAMPTZ, "
                                          "window_start TIMESTAMPTZ, window_end TIMESTAMPTZ, error VARCHAR"};
constexpr BookkeepingTable kResults{"results",
                                    "schema_name VARCHAR, table_name VARCHAR, run_id VARCHAR, base_snapshot BIGINT, "
                                    "finished_at TIMESTAMPTZ, status VARCHAR, "
                                    "rows_written BIGINT, seconds DOUBLE, tests STRUCT(name VARCHAR, status VARCHAR, "
                                    "failures BIGINT)[], error VARCHAR"};
constexpr BookkeepingTable kTests{"tests", "test VARCHAR, run_id VARCHAR, base_snapshot BIGINT, passed_with VARCHAR"};

/// Fingerprints hash DuckDB's plans, so they compare only under one DuckDB and one way of hashing. Raise the number
/// with any change that gives an unchanged project other fingerprints.
const std::string& fingerprint_scheme(Lake& lake) {
  static const std::string kScheme = "1 " + lake.connection().query(sql("SELECT version()")).rows.at(0).text(0);
  return kScheme;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> optional_of(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

Instant instant_of(const Json& microseconds) {
  return Instant(std::chrono::microseconds(microseconds.get<std::int64_t>()));
}

Json row_for(const RelationName& name, const std::string& run_id) {
  return {{"schema_name", name.schema}, {"table_name", name.table}, {"run_id", run_id}};
}

RelationName name_in(const Json& row) { return {row["schema_name"], row["table_name"]}; }

void set_window(Json& row, const std::optional<Window>& window) {
  row["window_start"] = window ? Json(format_instant(window->start)) : Json();
  row["window_end"] = window ? Json(format_instant(window->end)) : Json();
}

Json to_row(const WriteRecord& write, const std::string& scheme) {
  Json row = row_for(write.name, write.run_id);
  row["sequence"] = write.sequence;
  row["table_id"] = write.table_id;
  row["operation"] = write.operation;
  row["strategy"] = write.strategy;
  row["layout"] = write.layout;
  row["commit_id"] = write.commit_id;
  row["base_snapshot"] = write.base_snapshot;
  row["written_at"] = format_instant(write.written_at);
  row["columns"] = row["inputs"] = Json::array();
  for (const auto& column : write.columns) {
    row["columns"].push_back({{"name", column.name}, {"type", to_string(column.type)}, {"nullable", column.nullable}});
  }
  for (const auto& input : write.inputs) {
    row["inputs"].push_back(
        {{"lake", input.lake}, {"relation", redact(input.table)}, {"snapshot", or_null(input.snapshot)}});
  }
  row["founding_columns"] = write.founding_columns;
  row["rows_written"] = or_null(write.rows_written);
  row["rows_total"] = or_null(write.rows_total);
  set_window(row, write.window);
  row["renamed_from"] = write.renamed_from ? Json(write.renamed_from->str()) : Json();
  row["restored_sequence"] = or_null(write.restored_sequence);
  const Fingerprint& fingerprint = write.fingerprint;
  row["fingerprint"] = {{"scheme", scheme},
                        {"logic", fingerprint.logic},
                        {"options", fingerprint.options},
                        {"inputs", fingerprint.inputs}};
  row["versions"] = {{"rows", write.versions.rows}, {"columns", write.versions.columns}};
  row["headwater_version"] = program_version();
  return row;
}

/// A lake's tables have thousands of columns, of a few types.
class TypeMemo {
 public:
  const Type& operator()(const std::string& text) {
    const auto known = types_.find(text);
    return known != types_.end() ? known->second : types_.emplace(text, parse_type(text)).first->second;
  }

 private:
  std::unordered_map<std::string, Type> types_;
};

Fingerprint fingerprint_in(const Json& parts, const std::string& scheme) {
  Fingerprint fingerprint{parts["logic"], parts["options"], parts["inputs"]};
  // Unknown, and not changed: an upgrade must not set off `@on_logic_change`.
  if (parts["scheme"] != scheme) fingerprint.logic.clear();
  return fingerprint;
}

WriteRecord write_in(const Json& row, const std::string& scheme, TypeMemo& type_of) {
  WriteRecord write{.sequence = row["sequence"],
                    .name = name_in(row),
                    .table_id = row["table_id"],
                    .operation = row["operation"],
                    .strategy = row["strategy"],
                    .layout = row["layout"],
                    .run_id = row["run_id"],
                    .commit_id = row["commit_id"],
                    .base_snapshot = row["base_snapshot"],
                    .written_at = instant_of(row["written_at"])};
  for (const auto& column : row["columns"])
    write.columns.push_back({column["name"], type_of(column["type"]), column["nullable"]});
  for (const auto& input : row["inputs"]) {
    write.inputs.push_back({input["lake"], input["relation"], optional_of<SnapshotId>(input["snapshot"])});
  }
  row["founding_columns"].get_to(write.founding_columns);
  write.rows_written = optional_of<std::int64_t>(row["rows_written"]);
  write.rows_total = optional_of<std::int64_t>(row["rows_total"]);
  if (!row["window_start"].is_null()) write.window = {instant_of(row["window_start"]), instant_of(row["window_end"])};
  if (const auto old = optional_of<std::string>(row["renamed_from"])) write.renamed_from = parse_relation_name(*old);
  write.restored_sequence = optional_of<std::int64_t>(row["restored_sequence"]);
  write.fingerprint = fingerprint_in(row["fingerprint"], scheme);
  write.versions = {row["versions"]["rows"], row["versions"]["columns"]};
  return write;
}

Json to_row(const ResultRecord& result, SnapshotId base) {
  Json row = row_for(result.name, result.run_id);
  row["base_snapshot"] = base;
  row["finished_at"] = format_instant(result.finished_at);
  row["status"] = result.status;
  row["rows_written"] = or_null(result.rows);
  row["seconds"] = result.seconds;
  row["tests"] = Json::array();
  for (const auto& test : result.tests)
    row["tests"].push_back({{"name", test.name}, {"status", test.status}, {"failures", test.failures}});
  row["error"] = result.error ? Json(redact(*result.error)) : Json();
  return row;
}

Json to_row(const FailedWindow& failed, const std::string& run_id) {
  Json row = row_for(failed.name, run_id);
  row["sequence"] = failed.attempt.sequence;
  row["table_id"] = failed.table_id;
  row["failed_at"] = format_instant(failed.attempt.at);
  set_window(row, failed.attempt.window);
  row["error"] = redact(failed.attempt.error.value_or(""));
  return row;
}

template <class Items, class MakeRow>
void insert(Lake& lake, const BookkeepingTable& table, const Items& items, const MakeRow& make_row) {
  std::vector<Json> rows;
  rows.reserve(items.size());
  for (const auto& item : items) rows.push_back(make_row(item));
  record_rows(lake, table, rows);
}

/// Each row as JSON, with the columns that `times` names in microseconds.
void select(Lake& lake, const BookkeepingTable& table, const std::vector<std::string>& times, const Sql& clause,
            const Sql& order, const std::function<void(const Json&)>& each) {
  if (!lake.has_bookkeeping()) return;
  const Sql replaced =
      duck::join_each(times, [](const auto& name) { return sql("epoch_us({0}) AS {0}", duck::Identifier{name}); });
  const auto rows = lake.connection().query(
      sql("SELECT CAST(to_json(r) AS VARCHAR) FROM (SELECT * REPLACE ({}) FROM {} {}) r ORDER BY {}", replaced,
          lake.bookkeeping(table.name), clause, order));
  for (const auto& row : rows.rows) each(Json::parse(row.text(0)));
}

}  // namespace

std::optional<std::int64_t> stored_format(Lake& lake) {
  try {
    return lake.connection().integer(sql("SELECT max(version) FROM {}", lake.bookkeeping("format")));
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type == "catalog") return std::nullopt;
    throw;
  }
}

void create_bookkeeping(Lake& lake) {
  lake.connection().execute(sql("CREATE SCHEMA IF NOT EXISTS {}.{}; CREATE TABLE {} AS SELECT {} AS version",
                                duck::Identifier{lake.catalog()}, duck::Identifier{kBookkeepingSchema},
                                lake.bookkeeping("format"), kFormat));
  for (const auto& table : {kWrites, kFailedWindows, kResults, kTests}) create_bookkeeping_table(lake, table);
}

std::vector<std::string> bookkeeping_tables(Lake& lake, SnapshotId snapshot) {
  const Sql query =
      sql("SELECT table_name FROM {} t JOIN {} s USING (schema_id) WHERE schema_name = {} AND t.begin_snapshot <= {} "
          "AND t.end_snapshot IS NULL",
          lake.metadata("ducklake_table"), lake.metadata("ducklake_schema"), Literal{kBookkeepingSchema}, snapshot);
  std::vector<std::string> names;
  for (const auto& row : lake.connection().query(query).rows) names.push_back(row.text(0));
  return names;
}

std::string commit_info(const std::string& commit_id, const std::string& run_id) {
  return Json{{"headwater_commit", commit_id}, {"run_id", run_id}}.dump();
}

std::optional<std::string> commit_id_in(const std::string& extra_info) {
  const Json info = Json::parse(extra_info, nullptr, false);
  const auto id = info.find("headwater_commit");
  return id != info.end() && id->is_string() ? std::optional(id->get<std::string>()) : std::nullopt;
}

bool Entries::empty() const {
  return writes.empty() && failed_windows.empty() && window_checks.empty() && results.empty() && passed_tests.empty();
}

void insert_entries(Lake& lake, const Entries& entries, const std::string& run_id) {
  const SnapshotId base = lake.base_snapshot();
  insert(lake, kWrites, entries.writes,
         [&](const WriteRecord& write) { return to_row(write, fingerprint_scheme(lake)); });
  insert(lake, kFailedWindows, entries.failed_windows,
         [&](const FailedWindow& failed) { return to_row(failed, run_id); });
  insert_window_checks(lake, entries.window_checks);
  insert(lake, kResults, entries.results, [&](const ResultRecord& result) { return to_row(result, base); });
  insert(lake, kTests, entries.passed_tests, [&](const auto& test) {
    return Json{{"test", test.first}, {"run_id", run_id}, {"base_snapshot", base}, {"passed_with", test.second}};
  });
}

std::vector<WriteRecord> select_writes(Lake& lake, const Sql& clause) {
  std::vector<WriteRecord> writes;
  TypeMemo types;
  select(lake, kWrites, {"written_at", "window_start", "window_end"}, clause, sql("sequence"),
         [&](const Json& row) { writes.push_back(write_in(row, fingerprint_scheme(lake), types)); });
  return writes;
}

std::vector<WriteRecord> select_write_outlines(Lake& lake, const Sql& condition) {
  const Sql query =
      sql("SELECT sequence, schema_name, table_name, table_id, operation, restored_sequence, epoch_us(written_at), "
          "epoch_us(window_start), epoch_us(window_end), CASE WHEN window_start IS NOT NULL THEN CAST(fingerprint AS "
          "VARCHAR) END "
          "FROM {} WHERE {} ORDER BY sequence",
          lake.bookkeeping(kWrites.name), condition);
  std::vector<WriteRecord> writes;
  for (const auto& row : lake.connection().query(query).rows) {
    const auto instant = [&](std::size_t column) { return Instant(std::chrono::microseconds(row.integer(column))); };
    WriteRecord& write = writes.emplace_back(WriteRecord{.sequence = row.integer(0),
                                                         .name = {row.text(1), row.text(2)},
                                                         .table_id = row.text(3),
                                                         .operation = row.text(4),
                                                         .written_at = instant(6),
                                                         .restored_sequence = row.optional_integer(5)});
    if (row.is_null(7)) continue;
    write.window = {instant(7), instant(8)};
    write.fingerprint = fingerprint_in(Json::parse(row.text(9)), fingerprint_scheme(lake));
  }
  return writes;
}

std::vector<FailedWindow> select_failed_windows(Lake& lake) {
  std::vector<FailedWindow> failures;
  select(lake, kFailedWindows, {"failed_at", "window_start", "window_end"}, {}, sql("sequence"), [&](const Json& row) {
    const Window window{instant_of(row["window_start"]), instant_of(row["window_end"])};
    failures.push_back({row["table_id"],
                        name_in(row),
                        {.window = window,
                         .sequence = row["sequence"],
                         .at = instant_of(row["failed_at"]),
                         .error = row["error"].get<std::string>()}});
  });
  return failures;
}

std::vector<ResultRecord> select_results(Lake& lake, const Sql& clause) {
  std::vector<ResultRecord> results;
  select(lake, kResults, {"finished_at"}, clause, sql("base_snapshot DESC, schema_name, table_name"),
         [&](const Json& row) {
           ResultRecord result{name_in(row),
                               row["run_id"],
                               instant_of(row["finished_at"]),
                               row["status"],
                               optional_of<std::int64_t>(row["rows_written"]),
                               row["seconds"],
                               {},
                               optional_of<std::string>(row["error"])};
           for (const auto& test : row["tests"])
             result.tests.push_back({test["name"], test["status"], test["failures"]});
           results.push_back(std::move(result));
         });
  return results;
}

std::map<std::string, std::string> select_passed_tests(Lake& lake) {
  std::map<std::string, std::string> passed;
  if (!lake.has_bookkeeping()) return passed;
  const Sql latest =
      sql("SELECT test, arg_max(passed_with, base_snapshot) FROM {} GROUP BY test", lake.bookkeeping(kTests.name));
  for (const auto& row : lake.connection().query(latest).rows) passed[row.text(0)] = row.text(1);
  return passed;
}

}  // namespace hw::lake
