#include "connect/files/workbook.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <map>
#include <utility>

#include "base/encoding.hpp"
#include "base/moment.hpp"
#include "base/text.hpp"
#include "connect/csv/records.hpp"
#include "connect/csv/values.hpp"
#include "connect/files/zipped_xml.hpp"

namespace hw::connect::files {
namespace {

const Code kSheet{"HW0521", "a workbook has several sheets",
                  "A source reads one sheet: the first that is not hidden, unless `sheet:` names another."};

constexpr std::int64_t kMostRows = 1'048'576;
constexpr std::size_t kMostColumns = 16'384;
constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 30U;
constexpr std::int64_t kMillisecondsInDay = 86'400'000;
constexpr double kLastSerial = 2'958'466;

/// How a number is shown, where that decides what it means.
struct Style {
  enum class Kind { Number, Moment, Elapsed };

  Kind kind = Kind::Number;
  std::size_t digits = 0;  ///< of a format such as 00000, which keeps a postcode's zeros
};

Style style_of(std::string_view code) {
  if (code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos) return {.digits = code.size()};
  for (std::size_t i = 0; i < code.size(); ++i) {
    const char c = code[i];
    if (c == '"' || c == '[') {
      const std::size_t close = std::min(code.find(c == '"' ? '"' : ']', i + 1), code.size());
      const std::string inside = lower(code.substr(i + 1, close - i - 1));
      if (c == '[' && !inside.empty() && inside.find_first_not_of("hms") == std::string::npos)
        return {Style::Kind::Elapsed};
      i = close;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++i;
    } else if (std::string_view("ymdhsYMDHS").find(c) != std::string_view::npos && !iequals(code, "standard")) {
      return {Style::Kind::Moment};
    }
  }
  return {};
}

Style built_in_style(std::int64_t id) {
  if (id == 46) return {Style::Kind::Elapsed};
  const bool is_moment =
      (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || id == 45 || id == 47 || (id >= 50 && id <= 58);
  return {is_moment ? Style::Kind::Moment : Style::Kind::Number};
}

/// A workbook writes a character that XML cannot hold as _x000D_.
std::string unescaped(std::string text) {
  constexpr std::size_t kLength = 7;
  for (auto at = text.find("_x"); at != std::string::npos && at + kLength <= text.size();
       at = text.find("_x", at + 1)) {
    std::uint16_t unit = 0;
    const char* end = text.data() + at + kLength - 1;
    if (*end != '_' || std::from_chars(text.data() + at + 2, end, unit, 16).ptr != end) continue;
    const char bytes[] = {static_cast<char>(unit >> 8U), static_cast<char>(unit & 0xFFU)};
    if (const auto character = to_utf8({bytes, 2}, "UTF-16BE")) text.replace(at, kLength, *character);
  }
  return text;
}

/// Joins the runs of a text, without the reading aids that Japanese workbooks add.
struct RichText {
  void start(std::string_view name) { in_aid = in_aid || name == "rPh"; }
  void end(std::string_view name, const std::string& content) {
    if (name == "rPh") in_aid = false;
    if (name == "t" && !in_aid) text += content;
  }
  std::string take() { return unescaped(std::exchange(text, "")); }

  std::string text;
  bool in_aid = false;
};

/// What a sheet's cells refer to.
struct Book {
  std::string sheet;  ///< its member of the archive
  bool starts_in_1904 = false;
  std::vector<std::string> texts;
  std::vector<Style> styles;
};

void read_texts(ZippedXml& archive, const std::string& member, Book& book) {
  RichText rich;
  std::uint64_t size = 0;
  archive.parse(member, {[&](const XmlElement& element) { rich.start(element.name); },
                         [&](std::string_view name, const std::string& text) {
                           size += text.size() + (name == "si" ? sizeof(std::string) : 0);
                           if (size > kMostBytes) archive.refuse("has more than 1 GB of text");
                           rich.end(name, text);
                           if (name == "si") book.texts.push_back(rich.take());
                         }});
}

void read_styles(ZippedXml& archive, const std::string& member, Book& book) {
  std::map<std::int64_t, Style> own;
  bool of_cells = false;
  archive.parse(member, {[&](const XmlElement& element) {
                           const std::int64_t id = parse_integer(element.attribute("numFmtId")).value_or(0);
                           if (element.name == "numFmt") own.emplace(id, style_of(element.attribute("formatCode")));
                           if (element.name == "cellXfs") of_cells = true;
                           if (element.name != "xf" || !of_cells || std::ssize(book.styles) > kMostRows) return;
                           book.styles.push_back(own.contains(id) ? own.at(id) : built_in_style(id));
                         },
                         [&](std::string_view name, const std::string&) { of_cells = of_cells && name != "cellXfs"; }});
}

Book read_book(ZippedXml& archive, const csv::TextFile& file, const std::string& wanted, Diagnostics& notes) {
  Book book;
  std::vector<std::string> visible;
  std::string id;
  archive.parse("xl/workbook.xml", {[&](const XmlElement& element) {
                  if (element.name == "workbookPr") {
                    book.starts_in_1904 |=
                        element.attribute("date1904") == "1" || element.attribute("date1904") == "true";
                  }
                  if (element.name != "sheet") return;
                  const bool is_visible = element.attribute("state").empty() || element.attribute("state") == "visible";
                  if (is_visible && visible.size() < kMostColumns) visible.emplace_back(element.attribute("name"));
                  if (id.empty() && (wanted.empty() ? is_visible : iequals(element.attribute("name"), wanted)))
                    id = element.attribute("id");
                }});
  if (id.empty() && wanted.empty()) archive.refuse("has no sheet");
  if (id.empty()) {
    archive.refuse(fmt::format("has no sheet `{}`", wanted),
                   did_you_mean(wanted, visible, "it has " + quoted_list(visible)));
  }
  if (wanted.empty() && visible.size() > 1) {
    notes.push_back(warning(
        kSheet, fmt::format("{} has the sheets {}, and only the first is read", file.name, quoted_list(visible)), {},
        fmt::format("add `sheet: \"{}\"` if that is right, or name another", visible.front())));
  }
  std::string texts;
  std::string styles;
  archive.parse("xl/_rels/workbook.xml.rels", {[&](const XmlElement& element) {
                  const std::string target(element.attribute("Target"));
                  const std::string member = target.starts_with('/') ? target.substr(1) : "xl/" + target;
                  if (element.attribute("Id") == id) book.sheet = member;
                  if (element.attribute("Type").ends_with("/sharedStrings")) texts = member;
                  if (element.attribute("Type").ends_with("/styles")) styles = member;
                }});
  if (!texts.empty()) read_texts(archive, texts, book);
  if (!styles.empty()) read_styles(archive, styles, book);
  return book;
}

std::string clock_text(std::int64_t milliseconds) {
  const std::int64_t seconds = milliseconds / 1000;
  const std::string clock = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return milliseconds % 1000 == 0 ? clock : fmt::format("{}.{:03}", clock, milliseconds % 1000);
}

/// A serial number counts days, and a spreadsheet keeps it to the millisecond.
std::string moment_text(double serial, Style::Kind kind, bool starts_in_1904) {
  using namespace std::chrono;
  const std::int64_t total = std::llround(serial * kMillisecondsInDay);
  const std::int64_t count = total / kMillisecondsInDay;
  if (kind == Style::Kind::Elapsed || count == 0) return clock_text(total);
  // Spreadsheets count a 29 February 1900 that never was.
  const sys_days origin = starts_in_1904 ? 1904y / 1 / 1 : 1899y / 12 / (count < 60 ? 31 : 30);
  const year_month_day date = origin + days(count);
  const Moment day{static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
                   static_cast<int>(static_cast<unsigned>(date.day()))};
  return total % kMillisecondsInDay == 0 ? day.str() : day.str() + " " + clock_text(total % kMillisecondsInDay);
}

/// Writes each row of a sheet as a line that ends at its last cell.
class SheetWriter {
 public:
  SheetWriter(ZippedXml& archive, const Book& book, char decimal_mark, csv::FileWriter& writer)
      : archive_(archive), book_(book), decimal_mark_(decimal_mark), writer_(writer) {}

  /// Returns the number of columns.
  std::size_t run() {
    const bool found =
        archive_.parse(book_.sheet, {[&](const XmlElement& element) { start(element); },
                                     [&](std::string_view name, const std::string& text) { end(name, text); }});
    if (!found) archive_.refuse("is damaged");
    if (width_ * row_ > kMostBytes) archive_.refuse("has more than a billion cells");
    return width_;
  }

 private:
  struct Cell {
    std::string address;
    std::string type;
    Style style;
    bool is_formula = false;
    std::optional<std::string> value;
  };

  void start(const XmlElement& element) {
    rich_.start(element.name);
    if (element.name == "row") {
      const std::int64_t row = parse_integer(element.attribute("r")).value_or(row_ + 1);
      if (row <= row_ || row > kMostRows) archive_.refuse("has rows out of order");
      write(std::string(row - row_ - 1, '\n'));
      row_ = row;
      column_ = 0;
      written_ = 1;
    } else if (element.name == "c") {
      cell_ = {std::string(element.attribute("r")), std::string(element.attribute("t"))};
      const auto style = static_cast<std::size_t>(parse_integer(element.attribute("s")).value_or(0));
      if (style < book_.styles.size()) cell_.style = book_.styles[style];
      std::size_t column = 0;
      for (const char c : cell_.address.substr(0, 3))
        column = c >= 'A' && c <= 'Z' ? column * 26 + (c - 'A' + 1) : column;
      if (column == 0) column = column_ + 1;
      if (column <= column_ || column > kMostColumns) archive_.refuse("has cells out of order");
      column_ = column;
    }
  }

  void end(std::string_view name, const std::string& text) {
    rich_.end(name, text);
    if (name == "f") cell_.is_formula = true;
    if (name == "v") cell_.value = text;
    if (name == "is") cell_.value = rich_.take();
    if (name == "row") write("\n");
    if (name != "c") return;
    const auto value = cell_text();
    if (!value) return;
    write(std::string(column_ - written_, ',') + quote(*value, '"'));
    written_ = column_;
    width_ = std::max(width_, column_);
  }

  void write(std::string_view text) {
    size_ += text.size();
    if (size_ > kMostBytes * 4) archive_.refuse("unpacks to more than 4 GB");
    writer_.write(text);
  }

  [[nodiscard]] std::optional<std::string> cell_text() const {
    const std::string value = cell_.value.value_or("");
    if (cell_.is_formula && value.empty() && !(cell_.value && cell_.type == "str")) {
      archive_.refuse(fmt::format("has a formula in {} that was never calculated", cell_.address));
    }
    if (cell_.type == "inlineStr") return cell_.value;
    if (value.empty()) return std::nullopt;
    if (cell_.type == "b") return value == "0" || value == "false" ? "false" : "true";
    if (cell_.type == "s") {
      const auto index = static_cast<std::size_t>(parse_integer(value).value_or(-1));
      if (index >= book_.texts.size()) archive_.refuse("is damaged");
      return book_.texts[index];
    }
    return cell_.type.empty() || cell_.type == "n" ? number_text(value) : unescaped(value);
  }

  [[nodiscard]] std::string number_text(const std::string& written) const {
    double number = 0;
    const char* end = written.data() + written.size();
    const auto [stop, problem] = std::from_chars(written.data(), end, number);
    if (stop != end || problem != std::errc()) return written;
    if (cell_.style.kind != Style::Kind::Number && number >= 0 && number < kLastSerial) {
      return moment_text(number, cell_.style.kind, book_.starts_in_1904);
    }
    // Excel stores 19.99 as 19.989999999999998, and shows a formula's result to 15 digits. Other programs may have
    // written more digits than a DOUBLE has, and those are kept.
    const auto exact = csv::parse_number(written, '.', std::nullopt);
    std::string text = written;
    if (exact && exact->fits_double() && (exact->has_decimal_mark || exact->has_exponent)) {
      text = cell_.is_formula ? fmt::format("{:.15g}", number) : fmt::format("{}", number);
    }
    if (text.size() < cell_.style.digits && std::ranges::all_of(text, is_digit)) {
      text.insert(0, cell_.style.digits - text.size(), '0');
    }
    std::ranges::replace(text, '.', decimal_mark_);
    return text;
  }

  ZippedXml& archive_;
  const Book& book_;
  char decimal_mark_;
  csv::FileWriter& writer_;
  RichText rich_;
  Cell cell_;
  std::int64_t row_ = 0;
  std::size_t column_ = 0;   ///< from 1
  std::size_t written_ = 1;  ///< the column that the line has got to
  std::size_t width_ = 1;
  std::uint64_t size_ = 0;
};

}  // namespace

csv::TextFile sheet_as_csv(const csv::TextFile& workbook, const std::string& sheet, const csv::Settings& settings,
                           csv::Scratch& scratch, Diagnostics& notes) {
  ZippedXml archive(workbook);
  const Book book = read_book(archive, workbook, sheet, notes);
  csv::FileWriter ragged(scratch.new_file());
  const std::size_t width = SheetWriter(archive, book, settings.decimal_separator.value_or('.'), ragged).run();

  const csv::TextFile lines{workbook.name, ragged.finish(), true};
  csv::FileWriter even(scratch.new_file());
  csv::RecordReader reader(lines, {}, {});
  for (csv::Record record; reader.next(record);) {
    even.write(record.text);
    even.write(std::string(width - std::min(width, record.cells.size()), ',') + "\n");
  }
  fs::remove(lines.path);
  return {workbook.name, even.finish(), true};
}

}  // namespace hw::connect::files
