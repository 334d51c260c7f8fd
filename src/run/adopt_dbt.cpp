#include "run/adopt_dbt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/writes/write_check.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"
#include "lake/journal.hpp"
#include "lake/layout.hpp"
#include "lake/table.hpp"
#include "lake/windows.hpp"

namespace hw::run {
namespace {

using dbt::KeptTable;
using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;
namespace strategy = project::strategy;

const Code kNotAdopted{
    "HW0722", "dbt's rows cannot be adopted",
    "`import dbt --data` copies snapshots and incremental tables from dbt's DuckDB file, all of them "
    "or none. The file must not be open for writing elsewhere. The import left nothing behind."};

/// A snapshot's rows with scd2's columns in place of dbt's. Times without a zone are taken as UTC, as the view
/// that gives them back does.
Sql as_history(const dbt::Node& snapshot, const Sql& table) {
  std::vector<std::string> names;
  for (const char* name : {"dbt_valid_from", "dbt_valid_to", "dbt_scd_id", "dbt_updated_at"}) {
    names.push_back(snapshot_column(snapshot, name));
  }
  const std::string open_end = snapshot.config.text("dbt_valid_to_current");
  const Sql end = sql("CAST(nullif({}, {}) AS TIMESTAMPTZ)", Identifier{names[1]},
                      Sql::trusted(open_end.empty() ? "NULL" : open_end));
  return sql(
      "SELECT * EXCLUDE ({0}), CAST({1} AS TIMESTAMPTZ) AS valid_from, {2} AS valid_to, {2} IS NULL AS is_current FROM "
      "{3}",
      duck::identifiers(names), Identifier{names[0]}, end, table);
}

/// The windows up to the last that has a row count as built, since their inputs may be gone.
std::optional<lake::Window> built_windows(lake::Lake& lake, const RelationName& name,
                                          const strategy::Windowed& windowed) {
  const auto windows = lake::list_windows(lake.connection(), windowed, now());
  const auto last = lake.connection().query(
      sql("SELECT epoch_us(CAST(max({}) AS TIMESTAMPTZ)) FROM {}", Identifier{windowed.column}, lake.table(name)));
  std::optional<lake::Window> built;
  for (const lake::NamedWindow& named : windows) {
    if (last.rows.at(0).is_null(0) || named.window.start.time_since_epoch().count() > last.rows[0].integer(0)) break;
    built = {windows.front().window.start, named.window.end};
  }
  return built;
}

/// Returns the number of rows.
std::int64_t adopt(lake::Lake& lake, lake::Journal& journal, const project::Node& node, const Sql& rows) {
  const project::Strategy& strategy = node.write.strategy.value;
  Diagnostics refusals;
  const Columns found = lake.connection().describe(rows);
  const auto assignments = analysis::check_storable({node, found}, refusals);
  if (!assignments) throw Failure(refusals.at(0));
  lake::WriteRecord record = journal.draft(node.name, "replace", now());
  record.strategy = project::to_string(strategy);
  record.layout = project::describe(strategy).layout;
  record.versions = {random_id()};
  for (const Assignment& assignment : *assignments) record.columns.push_back(assignment.to);
  record.founding_columns = column_names(record.columns);
  journal.need_schema(node.name.schema);
  record.rows_written = record.rows_total =
      lake::copy_table(lake, sql("({}\n)", duck::convert_query(rows, *assignments)), node.name, record.columns,
                       lake::partition_keys(strategy, record.columns), nullptr);
  if (project::traits_of(strategy).keeps_history) lake::create_current_view(lake, node.name);
  if (const auto* windowed = std::get_if<strategy::Windowed>(&strategy))
    record.window = built_windows(lake, node.name, *windowed);
  journal.add(record);
  return *record.rows_total;
}

/// dbt-duckdb names a database after its file, but a file may have been renamed since.
bool is_in_file(duck::Connection& connection, const KeptTable& table, const std::filesystem::path& database,
                const std::vector<KeptTable>& all) {
  const auto in_same = [&](const KeptTable& other) { return other.node->database == table.node->database; };
  if (!iequals(table.node->database, database.stem().string()) && !std::ranges::all_of(all, in_same)) return false;
  return connection.integer(sql("SELECT count(*) FROM duckdb_tables() WHERE database_name = '(dbt)' AND "
                                "lower(schema_name) = lower({}) AND lower(table_name) = lower({})",
                                Literal{table.node->schema}, Literal{table.node->identifier})) > 0;
}

}  // namespace

std::vector<AdoptedTable> adopt_dbt_tables(const std::filesystem::path& root, const std::filesystem::path& database,
                                           dbt::ImportedProject& imported) {
  const project::Project project = project::load_project(root);
  const auto lake = lake::Lake::open(project, {.access = lake::Access::Write});
  std::string doing = "open " + database.string();
  try {
    lake->connection().execute(sql("ATTACH {} AS \"(dbt)\" (TYPE duckdb, READ_ONLY)", Literal{database.native()}));
    std::vector<KeptTable> present;
    for (const KeptTable& table : imported.kept) {
      if (is_in_file(lake->connection(), table, database, imported.kept))
        present.push_back(table);
      else
        imported.remarks.push_back(
            {table.node->id, "it starts with no rows, since the `--data` file does not have it"});
    }
    if (present.empty()) return {};

    lake::Journal journal(lake.get(), lake::read_state(*lake), lake::new_run_id());
    std::vector<AdoptedTable> adopted;
    journal.begin();
    for (const KeptTable& table : present) {
      doing = "adopt " + table.name.str();
      const Sql stored = sql("\"(dbt)\".{}", RelationName{table.node->schema, table.node->identifier});
      const bool is_snapshot = table.node->kind == dbt::NodeKind::Snapshot;
      const project::Node& node = project.nodes.at(project.find(table.name).value());
      const Sql rows = is_snapshot ? as_history(*table.node, stored) : sql("FROM {}", stored);
      adopted.push_back({table.name, adopt(*lake, journal, node, rows)});
    }
    journal.commit("import dbt");
    return adopted;
  } catch (const Failure& failure) {
    lake->rollback();
    throw Failure(kNotAdopted, fmt::format("cannot {}: {}", doing, failure.what()), {},
                  "name the DuckDB file that dbt built, while dbt is not running");
  }
}

}  // namespace hw::run
