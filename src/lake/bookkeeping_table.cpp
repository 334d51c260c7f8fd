#include "lake/bookkeeping_table.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"

namespace hw::lake {
namespace {

bool is_tame_text(const std::string& text, bool is_nested) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if (c == 0 || (c == '{' && text[i + 1] >= 'A' && text[i + 1] <= 'Z')) return false;
    if (is_nested && (c < ' ' || std::string_view("'\"\\{}").find(text[i]) != std::string_view::npos)) return false;
  }
  return true;
}

bool is_tame(const nlohmann::json& value, bool is_nested) {
  if (value.is_string()) return is_tame_text(value.get_ref<const std::string&>(), is_nested);
  return !value.is_structured() ||
         std::all_of(value.begin(), value.end(), [](const nlohmann::json& part) { return is_tame(part, true); });
}

/// Whether the committed catalog has a place for a table's inlined rows.
enum class Place { NoTable, Missing, Ready };

Place place_for_rows(Lake& lake, const BookkeepingTable& table) {
  const duck::Table found = lake.connection().query(duck::sql(
      "SELECT table_id IN (SELECT table_id FROM {}) FROM {} t JOIN {} USING (schema_id) "
      "WHERE schema_name = {} AND table_name = {} AND t.begin_snapshot <= {} AND t.end_snapshot IS NULL",
      lake.metadata("ducklake_inlined_data_tables"), lake.metadata("ducklake_table"), lake.metadata("ducklake_schema"),
      duck::Literal{kBookkeepingSchema}, duck::Literal{table.name}, lake.base_snapshot()));
  if (found.rows.empty()) return Place::NoTable;
  return found.rows[0].boolean(0) ? Place::Ready : Place::Missing;
}

}  // namespace

bool survives_in_catalog(const nlohmann::json& row) {
  return std::all_of(row.begin(), row.end(), [](const nlohmann::json& value) { return is_tame(value, false); });
}

void create_bookkeeping_table(Lake& lake, const BookkeepingTable& table) {
  lake.connection().execute(
      duck::sql("CREATE TABLE IF NOT EXISTS {} ({})", lake.bookkeeping(table.name), duck::sql(table.columns)));
}

void record_rows(Lake& lake, const BookkeepingTable& table, const std::vector<nlohmann::json>& rows) {
  if (rows.empty()) return;
  // DuckLake can misname the place for a new table's inlined rows, and then fails to commit.
  const Place place = place_for_rows(lake, table);
  const bool inlines = place != Place::NoTable && std::ranges::all_of(rows, survives_in_catalog);
  lake.inline_bookkeeping(inlines);
  create_bookkeeping_table(lake, table);
  // Left to itself, DuckLake makes that place under a schema version that it does not record. Whoever then reads the
  // rows caches the schemas of the table's first snapshot under that version, and time travel finds the wrong tables.
  // An ALTER, though it changes nothing, has the place made and its version recorded.
  if (inlines && place == Place::Missing) {
    const duck::Identifier first{table.columns.text.substr(0, table.columns.text.find(' '))};
    lake.connection().execute(duck::sql("ALTER TABLE {0} RENAME {1} TO {1}", lake.bookkeeping(table.name), first));
  }
  // One JSON value binds far faster than a VALUES list of thousands of literals.
  std::string lines;
  for (const auto& row : rows)
    lines += (lines.empty() ? "" : "\n") + row.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  lake.connection().execute(
      duck::sql("INSERT INTO {} BY NAME SELECT r.* FROM (SELECT CAST(CAST(unnest(string_split({}, chr(10))) AS "
                "JSON) AS STRUCT({})) AS r)",
                lake.bookkeeping(table.name), duck::Literal{lines}, duck::sql(table.columns)));
}

}  // namespace hw::lake
