#include "base/files.hpp"
#include "connect/csv/load.hpp"
#include "duck/database.hpp"
#include "fuzz.hpp"

namespace {

namespace csv = hw::connect::csv;

csv::Settings settings_for(std::size_t choice) {
  csv::Settings settings;
  if (choice % 8 == 1) settings.header = false;
  if (choice % 8 == 2) settings.null_values = {"NA"};
  if (choice % 8 == 3) settings.escape = '\\';
  if (choice % 8 == 4) settings.quote = std::nullopt;
  settings.quote_is_given = !settings.quote;
  return settings;
}

std::vector<std::vector<std::optional<std::string>>> rows_of(const csv::Ready& ready) {
  using namespace hw::duck;
  static Connection connection{Database({.threads = 1})};
  std::vector<std::vector<std::optional<std::string>>> rows;
  try {
    // With the usual buffer of 32 MB, the time would go into the sanitizer's bookkeeping.
    const Sql query = sql("SELECT {} FROM read_csv({}, {}, max_line_size = 65536, buffer_size = 65536)", ready.values,
                          Literal{ready.path.native()}, ready.arguments);
    for (auto& row : connection.query(as_text(query)).rows) rows.push_back(std::move(row.values));
  } catch (const hw::Failure& failure) {
    throw std::logic_error(std::string("DuckDB refuses a file that was checked: ") + failure.what());
  }
  return rows;
}

}  // namespace

/// A file is refused, or DuckDB reads each of its rows, and the same from the file itself as from its standard copy.
void hw::fuzz(const std::string& bytes) {
  static const TemporaryDirectory kFolder;
  write_file(kFolder.path() / "rows.csv", bytes);
  const csv::Settings settings = settings_for(bytes.size());
  const csv::Declared declared;
  csv::Scratch scratch(kFolder.path());
  csv::Earlier earlier;
  Diagnostics notes;
  const auto file = csv::as_utf8({"rows.csv", kFolder.path() / "rows.csv"}, "", true, scratch);
  const csv::Table table = csv::find_table(file, settings, declared, notes);
  const auto readings = csv::choose_readings(csv::profile_of(table, settings, declared), settings, {}, earlier, notes);
  check_diagnostics(notes);

  const csv::Load load{settings, declared, readings};
  const auto copied = rows_of(csv::standard_copy(table, load, scratch));
  std::size_t count = 0;
  csv::for_each_row(table, settings, declared, [&](const csv::Record& /*record*/) { ++count; });
  require(copied.size() == count, "the copy has each row");
  if (const auto direct = csv::as_it_is(table, load)) require(rows_of(*direct) == copied, "the file reads as its copy");
}
