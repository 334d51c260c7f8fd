#include "connect/csv/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/encoding.hpp"
#include "base/moment.hpp"
#include "base/text.hpp"
#include "connect/csv/values.hpp"

namespace hw::connect::csv {
namespace {

const Code kHeader{"HW0507", "a file's header is missing or unclear",
                   "The first row of a table names its columns, each once. A title above it is skipped where that is "
                   "beyond doubt. Otherwise say where the header is with `skip_rows:`, or that there is none with "
                   "`header: false`."};
const Code kRow{"HW0508", "a row is malformed",
                "Every row has as many fields as the header. A field that holds the delimiter, a quote or a line "
                "break is put in double quotes, and each quote inside it is doubled."};
const Code kTotals{"HW0509", "a file ends with a row of totals",
                   "Loaded as data, such a row would double every sum. `footer_rows: 1` leaves it out, and "
                   "`footer_rows: 0` loads it."};

const Code kSwallowed{
    "HW1400", "a pair of quotes may have swallowed rows",
    "A field that starts with a quote runs to the next one, over any number of lines. Where the quotes "
    "are values, as ditto marks and inches are, the rows between them would become one field. "
    "`quote: none` reads quotes as text, and `quote: '\"'` says that the field is meant."};

constexpr std::size_t kHeadRows = 40;
constexpr std::size_t kMostColumns = 10'000;

/// One of the first rows, under one guess at the delimiter.
struct HeadRow {
  Range start;
  std::size_t width = 0;
  std::size_t filled = 0;
  bool is_comment = false;
  bool is_malformed = false;
};

struct Head {
  Dialect dialect;
  std::vector<HeadRow> rows;
  std::size_t usual_width = 0;
  std::size_t usual_count = 0;
};

bool is_number(std::string_view text) {
  return parse_number(text, '.', std::nullopt) || parse_number(text, ',', std::nullopt);
}

bool is_data(const Cell& cell) { return is_number(unpadded(cell.text)) || parse_iso_moment(unpadded(cell.text)); }

/// A year may well name a column.
bool is_no_name(const Cell& cell) {
  return is_data(cell) && !(cell.raw.size() == 4 && (cell.raw.starts_with("19") || cell.raw.starts_with("20")));
}

/// Passes the byte order mark, Excel's `sep=;` line and the rows that `skip_rows` leaves out.
Range skip_preamble(const TextFile& file, const Settings& settings, std::optional<char>& delimiter) {
  Range range;
  Record record;
  RecordReader first(file, {'\r'}, {.end = 16});
  if (!first.next(record)) return range;
  std::string_view line = record.text;
  if (line.starts_with(kByteOrderMark)) {
    line.remove_prefix(kByteOrderMark.size());
    range.begin = kByteOrderMark.size();
  }
  if (line.starts_with("PK\3\4") || line.find('\0') != std::string_view::npos) {
    throw Failure(kHeader, fmt::format("{} is not a text file", file.name), Place{file.name}.span(),
                  "save it as CSV in UTF-8, or name its encoding with `encoding:`");
  }
  if (line.size() == 5 && line.starts_with("sep=") && line[4] != '"') {
    delimiter = delimiter.value_or(line[4]);
    range = {.begin = range.begin + line.size() + record.ending.size(), .line = 2};
  }
  if (settings.skip_rows.value_or(0) == 0) return range;
  RecordReader reader(file, {delimiter.value_or(','), settings.quote, settings.escape}, range);
  for (auto left = *settings.skip_rows; left > 0 && reader.next(record);) --left;
  return reader.rest();
}

Head read_head(const TextFile& file, const Dialect& dialect, Range range) {
  range.end = range.begin + kStartBytes;
  Head head{dialect};
  RecordReader reader(file, dialect, range);
  std::map<std::size_t, std::size_t> widths;
  Record record;
  for (std::size_t seen = 0; seen < kHeadRows && reader.next(record); range = reader.rest()) {
    const std::size_t filled = record.cells.size() - std::ranges::count_if(record.cells, &Cell::is_blank);
    head.rows.push_back(
        {range, record.cells.size(), filled, record.text.starts_with('#'), record.quoting >= Quoting::TextAfter});
    seen += filled > 0 ? 1 : 0;
    if (filled > 0 && !head.rows.back().is_malformed) ++widths[record.cells.size()];
  }
  for (const auto& [width, count] : widths) {
    if (count < head.usual_count) continue;
    head.usual_width = width;
    head.usual_count = count;
  }
  return head;
}

/// The header's index, where the rows above it are a title beyond doubt; otherwise that of the first row.
std::size_t header_index(const Head& head, bool may_skip) {
  const auto& rows = head.rows;
  const auto first = static_cast<std::size_t>(std::ranges::find_if(rows, &HeadRow::filled) - rows.begin());
  std::size_t widest_above = 0;
  bool only_comments = true;
  for (std::size_t i = first; may_skip && i < rows.size(); ++i) {
    const HeadRow& row = rows[i];
    if (row.filled == 0 || (row.is_comment && (row.width != head.usual_width || row.filled == 1))) continue;
    if (row.width >= head.usual_width && row.filled > std::max<std::size_t>(widest_above, 1)) {
      const bool set_apart = i > first && rows[i - 1].filled == 0;
      const bool lone_cells = widest_above == 1 && (row.filled > 2 || rows[first].width > 1);
      if (only_comments || set_apart || lone_cells) return i;
    }
    if (row.width >= head.usual_width && row.filled * 2 > head.usual_width) break;
    widest_above = std::max(widest_above, row.filled);
    only_comments = false;
  }
  return first;
}

/// Of the delimiters that the header has, the one that splits most rows alike, and then into most fields.
Head choose_delimiter(const TextFile& file, const Settings& settings, std::string_view delimiters, const Range& range,
                      bool may_skip) {
  const auto merit = [&](const Head& head) {
    const std::size_t index = header_index(head, may_skip);
    if (index == head.rows.size() || head.rows[index].width < 2) return std::pair<std::size_t, std::size_t>();
    const std::size_t width = head.rows[index].width;
    const auto alike = [&](const HeadRow& row) { return row.width == width && !row.is_malformed; };
    return std::pair<std::size_t, std::size_t>(std::ranges::count_if(head.rows, alike) + 1, width);
  };
  Head best = read_head(file, {delimiters.front(), settings.quote, settings.escape}, range);
  for (const char delimiter : delimiters.substr(1)) {
    Head head = read_head(file, {delimiter, settings.quote, settings.escape}, range);
    if (merit(head).first > 0 && merit(head) >= merit(best)) best = std::move(head);
  }
  return best;
}

void check_quoting(const Table& table, const Record& record) {
  if (record.quoting < Quoting::TextAfter) return;
  const bool open = record.quoting == Quoting::NeverClosed;
  throw Failure(
      kRow,
      fmt::format(fmt::runtime(open ? "line {} has a quote that is never closed"
                                    : "line {} has text after a field's closing quote"),
                  record.line),
      place_of(table.file, record.line, record.text, open ? record.cells.back().raw : record.text).span(),
      R"(put the whole field in quotes and double each quote inside it, as in "5"" nails"; add `quote: none` )"
      R"(if quotes are only text in this file, or `escape: '\'` if it writes one as \")");
}

void read_names(Table& table, const Record& record, const Declared& declared) {
  std::set<std::string> seen;
  for (const Cell& cell : record.cells) {
    std::string name(trim(cell.text));
    if (name.find('\0') != std::string::npos) {
      throw Failure(kHeader, fmt::format("{} is not a text file", table.file.name), Place{table.file.name}.span(),
                    "save it as CSV in UTF-8, or name its encoding with `encoding:`");
    }
    const bool wanted = !name.empty() && (!declared.only || find_column(declared.columns, name) != nullptr);
    if (wanted && !seen.insert(lower(name)).second) {
      throw Failure(kHeader, fmt::format("the header names two columns `{}`", excerpt(name)),
                    table.place(record, cell).span(),
                    "rename one, since names ignore case; if this row is not the header, add `skip_rows:` or "
                    "`header: false`");
    }
    table.names.push_back(std::move(name));
  }
  const auto follows_space = [](const Cell& cell) {
    return cell.raw.empty() || (cell.quoted ? *(cell.raw.data() - 2) : cell.raw.front()) == ' ';
  };
  table.padded = record.cells.size() > 1 && !record.cells[1].raw.empty() &&
                 std::all_of(record.cells.begin() + 1, record.cells.end(), follows_space);
}

void number_columns(Table& table, std::size_t width, const Declared& declared) {
  const bool by_position = declared.only || declared.columns.size() == width;
  for (std::size_t i = 0; i < width; ++i) {
    const bool named = by_position && i < declared.columns.size();
    table.names.push_back(named ? declared.columns[i].name : fmt::format("column{}", i + 1));
  }
}

[[noreturn]] void refuse_width(const Table& table, const Record& record, const Settings& settings) {
  const bool too_many = record.cells.size() > table.names.size();
  std::string help = too_many ? "put a value that holds the delimiter in double quotes"
                              : "add the missing fields; `footer_rows:` leaves out rows below the data";
  if (!settings.skip_rows && record.line < table.rows.line + 3) {
    help += fmt::format("; if line {} is not the header, add `skip_rows:`", table.header.line);
  }
  if (!too_many && std::ranges::any_of(record.cells, &Cell::quoted))
    help += "; add `quote: none` if quotes are only text";
  const auto part = too_many ? record.cells[table.names.size()].raw : record.text;
  throw Failure(kRow,
                fmt::format("line {} has {}, but the header has {}", record.line,
                            count_of(std::ssize(record.cells), "field"), table.names.size()),
                place_of(table.file, record.line, record.text, part).span(), help);
}

[[noreturn]] void refuse_unnamed(const Table& table, const Record& record, std::size_t position) {
  const Cell& cell = record.cells[position];
  throw Failure(
      kHeader,
      fmt::format("column {} has no name in the header, but line {} has `{}` in it", position + 1, record.line,
                  excerpt(cell.raw)),
      table.header.span(),
      fmt::format("name the column, or add `skip_rows: {}` if the header is the next row", table.header.line));
}

/// As where two files were joined end to end.
void check_not_header(const Table& table, const Record& record) {
  const auto is_name = [](const Cell& cell, const std::string& name) { return unpadded(cell.text) == name; };
  if (table.names.size() < 2 || !std::ranges::equal(record.cells, table.names, is_name)) return;
  throw Failure(kHeader, fmt::format("line {} repeats the header", record.line),
                place_of(table.file, record.line, record.text, record.text).span(),
                "remove that line, or keep the parts as separate files and match them with a glob");
}

std::int64_t count_rows(const Table& table) {
  RecordReader reader(table.file, table.dialect, table.rows);
  std::int64_t count = 0;
  for (Record record; reader.next(record);) {
    if (record.quoting == Quoting::NeverClosed) check_quoting(table, record);
    count += record.is_blank() ? 0 : 1;
  }
  return count;
}

}  // namespace

std::optional<std::size_t> Table::position(std::string_view name) const {
  const auto found = std::ranges::find_if(names, [&](const std::string& known) { return iequals(known, name); });
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

Table find_table(const TextFile& file, const Settings& settings, const Declared& declared, Diagnostics& notes) {
  auto delimiter = file.is_sheet ? ',' : settings.delimiter;
  const Range range = skip_preamble(file, settings, delimiter);
  const bool has_header = settings.header.value_or(true);
  const bool may_skip = has_header && !settings.skip_rows;
  const Head head =
      choose_delimiter(file, settings, delimiter ? std::string_view(&*delimiter, 1) : kDelimiters, range, may_skip);
  Table table{.file = file, .dialect = head.dialect, .rows = range};
  const std::size_t first = header_index(head, false);
  if (first == head.rows.size()) {
    if (has_header || declared.columns.empty()) {
      throw Failure(kHeader, fmt::format("{} is empty{}", file.name, settings.skip_rows ? " below `skip_rows`" : ""),
                    Place{file.name}.span(), "a table needs at least a row that names its columns");
    }
    table.names = column_names(declared.columns);
    return table;
  }

  Record record;
  std::optional<RecordReader> reader;
  const auto read_row = [&](std::size_t index) {
    table.rows = {.begin = head.rows[index].start.begin, .line = head.rows[index].start.line};
    reader.emplace(file, table.dialect, table.rows).next(record);
  };
  std::size_t index = header_index(head, may_skip);
  read_row(index);
  // What is under a title must be a header. If it has data, the supposed title was the header.
  if (index != first && std::ranges::any_of(record.cells, is_no_name)) read_row(index = first);
  table.header = place_of(file, record.line, record.text, record.text);
  check_quoting(table, record);
  if (record.cells.size() > kMostColumns) {
    throw Failure(kHeader, fmt::format("{} has more than 10,000 columns", file.name), table.header.span());
  }
  const bool quotes_all = std::ranges::all_of(record.cells, [](const Cell& c) { return c.quoted || c.raw.empty(); });
  table.keeps_empty_text = settings.keep_empty_text.value_or(file.is_sheet || !quotes_all);
  if (!has_header) {
    number_columns(table, record.cells.size(), declared);
    return table;
  }
  if (!settings.header && std::ranges::all_of(record.cells, [](const Cell& c) { return c.is_blank() || is_data(c); })) {
    throw Failure(kHeader, fmt::format("line {} holds values, not the names of columns", record.line),
                  table.header.span(), "add a header row, or `header: false`; `header: true` takes these as names");
  }
  if (const auto value = std::ranges::find_if(record.cells, is_no_name);
      !settings.header && value != record.cells.end()) {
    notes.push_back(warning(
        kHeader,
        fmt::format("line {} is taken as the header, but `{}` looks like a value", record.line, excerpt(value->raw)),
        table.place(record, *value).span(),
        "add `header: false` if this row is data, or `header: true` if it holds the names"));
  }
  read_names(table, record, declared);
  if (!declared.only && std::ranges::all_of(table.names, &std::string::empty)) {
    throw Failure(kHeader, fmt::format("line {} names no column", record.line), table.header.span(),
                  "a table needs at least a row that names its columns");
  }
  table.rows = reader->rest();
  if (index != first) {
    notes.push_back(note(kHeader,
                         fmt::format("the header is taken to be line {}, and what is above it a title", record.line),
                         table.header.span(), fmt::format("add `skip_rows: {}` if that is right", index)));
  }
  return table;
}

void for_each_row(const Table& table, const Settings& settings, const Declared& declared,
                  const std::function<void(const Record&)>& each) {
  std::vector<std::size_t> unnamed;
  std::size_t needed = 0;
  for (std::size_t i = 0; i < table.names.size(); ++i) {
    if (!table.names[i].empty()) needed = i + 1;
    if (table.names[i].empty() && !declared.only) unnamed.push_back(i);
  }
  auto left = settings.footer_rows > 0 ? count_rows(table) - *settings.footer_rows : INT64_MAX;
  std::optional<Place> totals;
  RecordReader reader(table.file, table.dialect, table.rows);
  for (Record record; left > 0 && reader.next(record);) {
    check_quoting(table, record);
    if (record.is_blank()) continue;
    const auto& cells = record.cells;
    const auto beyond = cells.begin() + std::min(std::ssize(cells), std::ssize(table.names));
    if (cells.size() < needed || !std::all_of(beyond, cells.end(), std::mem_fn(&Cell::is_blank))) {
      refuse_width(table, record, settings);
    }
    for (const std::size_t i : unnamed) {
      if (i < cells.size() && !cells[i].is_blank()) refuse_unnamed(table, record, i);
    }
    check_not_header(table, record);
    // Most tab-separated files know no quoting, so there the rows are more likely lost than not.
    if (const Cell* cell = swallows_rows(table, record);
        cell != nullptr && table.dialect.delimiter == '\t' && !settings.quote_is_given) {
      throw Failure(swallowed_rows(table.place(record, *cell), Severity::Error));
    }
    totals.reset();
    if (!settings.footer_rows && looks_like_totals(record)) totals = table.place(record, cells.front());
    each(record);
    --left;
  }
  if (totals) {
    throw Failure(kTotals, fmt::format("line {} looks like a row of totals", totals->line), totals->span(),
                  "add `footer_rows: 1` to leave it out, or `footer_rows: 0` to load it");
  }
}

const Cell* swallows_rows(const Table& table, const Record& record) {
  if (record.breaks == 0 && record.ending.ends_with('\n')) return nullptr;
  const char delimiter = table.dialect.delimiter;
  const auto is_edge = [&](char c) { return c == delimiter || c == '\n' || c == '\r'; };
  for (const Cell& cell : record.cells) {
    if (!cell.quoted || table.file.is_sheet || cell.raw.find_first_of("\r\n") == std::string_view::npos) continue;
    const int alone = (is_edge(cell.raw.front()) ? 1 : 0) + (is_edge(cell.raw.back()) ? 1 : 0);
    const bool has_tab = delimiter == '\t' && cell.raw.find('\t') != std::string_view::npos;
    if (!has_tab && alone < (table.names.size() == 1 ? 2 : 1)) continue;
    const auto is_row = [&](const std::string& line) {
      return line.empty() || std::ranges::count(line, delimiter) + 1 == std::ssize(table.names);
    };
    if ((has_tab && alone == 2) || std::ranges::all_of(split(replace_all(record.text, "\r", "\n"), '\n'), is_row))
      return &cell;
  }
  return nullptr;
}

Diagnostic swallowed_rows(const Place& place, Severity severity) {
  return {&kSwallowed, severity,
          fmt::format("the quote on line {} makes one field of lines that look like rows of their own", place.line),
          place.span(),
          R"(add `quote: none` if quotes are only text in this file, or `quote: '"'` if the field is meant)"};
}

bool looks_like_totals(const Record& record) {
  auto cell = std::ranges::find_if_not(record.cells, &Cell::is_blank);
  if (cell == record.cells.end() || is_digit(cell->text.front())) return false;
  std::string_view label = unpadded(cell->text);
  if (label.ends_with(':')) label.remove_suffix(1);
  constexpr std::string_view kLabels[] = {"total", "totals", "grand total", "sum",
                                          "summe", "gesamt", "totale",      "totaal"};
  if (std::ranges::none_of(kLabels, [&](std::string_view known) { return iequals(known, label); })) return false;
  bool has_number = false;
  while (++cell != record.cells.end()) {
    if (cell->is_blank()) continue;
    if (!is_number(unpadded(cell->text))) return false;
    has_number = true;
  }
  return has_number;
}

}  // namespace hw::connect::csv
