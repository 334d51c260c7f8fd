#include "connect/csv/load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "connect/csv/cells.hpp"
#include "duck/convert.hpp"

namespace hw::connect::csv {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kValue{"HW0512", "a value does not fit its declared column",
                  "A declared column takes only values that its type holds exactly: nothing is rounded, and no time "
                  "or offset is dropped. An empty field is NULL, which NOT NULL refuses."};

constexpr std::uint64_t kSmallestShare = 4U << 20U;
/// Below DuckDB's default `max_line_size`.
constexpr std::size_t kUsualLongestRow = 1U << 20U;

/// A reading and its field in the file.
struct Slot {
  const Reading* reading;
  std::size_t position;
  bool is_text;
};

std::vector<Slot> slots_of(const Table& table, const Readings& readings) {
  std::vector<Slot> slots;
  for (const auto& reading : readings) {
    if (const auto position = table.position(reading.column.name)) {
      slots.push_back({&reading, *position, !is_parsed_here(reading.column.type)});
    }
  }
  return slots;
}

std::string field_name(std::size_t position) { return fmt::format("field{}", position); }

Sql column_types(const std::vector<Slot>& slots, std::size_t width, std::optional<char> quote) {
  std::vector<std::string> types(width, "VARCHAR");
  for (const Slot& slot : slots) {
    const Type& type = slot.reading->column.type;
    if (!slot.is_text || is_nested(type.id))
      types[slot.position] = to_string(slot.is_text ? with_text_leaves(type) : type);
  }
  std::vector<Sql> entries;
  for (std::size_t i = 0; i < width; ++i) entries.push_back(sql("{}: {}", Literal{field_name(i)}, Literal{types[i]}));
  return sql(
      "auto_detect = false, hive_partitioning = false, compression = 'none', quote = {0}, escape = {0}, columns = { "
      "{1} }",
      Literal{quote ? std::string_view(&*quote, 1) : ""}, duck::join(entries));
}

Sql select_list(const std::vector<Slot>& slots, const Readings& readings) {
  return duck::join_each(readings, [&](const Reading& reading) {
    const auto slot = std::ranges::find(slots, &reading, &Slot::reading);
    const Column& column = reading.column;
    if (slot == slots.end()) return sql("CAST(NULL AS {}) AS {}", column.type, Identifier{column.name});
    const Column field{field_name(slot->position),
                       is_nested(column.type.id) ? with_text_leaves(column.type) : Type{TypeId::Varchar}};
    const bool converts = slot->is_text && column.type.id != TypeId::Varchar;

    return sql(
        "{} AS {}",
        converts ? duck::convert({field, column, CastMode::Assign, false, false}) : to_sql(Identifier{field.name}),
        Identifier{column.name});
  });
}

bool is_too_long(std::string_view text, const Type& type) {
  return type.id == TypeId::Varchar && type.width > 0 && std::cmp_greater(character_count(text), type.width);
}

bool is_exact(const Cell& cell, const Slot& slot, const Table& table, const Settings& settings) {
  const Column& column = slot.reading->column;
  if (cell.text.empty())
    return cell.quoted && table.keeps_empty_text ? column.type.id == TypeId::Varchar : column.nullable;
  if (!settings.null_values.empty() && is_null(unpadded(cell.text), settings)) {
    return column.nullable && is_null(cell.text, settings) && !(cell.quoted && table.keeps_empty_text);
  }
  if (!slot.is_text) return is_standard(cell.text, *slot.reading, table.dialect.delimiter);
  return !is_too_long(cell.text, column.type) && !(settings.trim == true && unpadded(cell.text) != cell.text);
}

/// Whether DuckDB reads every row of `range` exactly, given that the range starts where a row does.
bool is_exact(const Table& table, const Range& range, std::string_view ending, const Load& load,
              const std::atomic<bool>& given_up) {
  const auto slots = slots_of(table, load.readings);
  RecordReader reader(table.file, table.dialect, range);
  bool is_totals = false;
  for (Record record; !given_up && reader.next(record);) {
    if (record.quoting != Quoting::Regular || (record.ending != ending && !record.ending.empty())) return false;
    if (record.text.empty() && table.names.size() > 1) continue;
    if (record.cells.size() != table.names.size() || record.text.size() > kUsualLongestRow) return false;
    if (record.cells.front().is_blank() && record.is_blank()) return false;
    if (!load.settings.quote_is_given && swallows_rows(table, record) != nullptr) return false;
    for (const Slot& slot : slots) {
      if (!is_exact(record.cells[slot.position], slot, table, load.settings)) return false;
    }
    const Range rest = reader.rest();
    if (rest.end - rest.begin < kUsualLongestRow / 256) is_totals = looks_like_totals(record);
  }
  return !is_totals || load.settings.footer_rows;
}

/// Cuts the rows after line feeds. A cut inside quotes leaves the part before it with a quote that is never closed.
std::vector<Range> shares_of(const Table& table) {
  const std::uint64_t size = fs::file_size(table.file.path);
  const std::uint64_t count = std::min<std::uint64_t>(core_count(), size / kSmallestShare);
  std::vector<Range> shares{table.rows};
  for (std::uint64_t i = 1; i < count; ++i) {
    auto stream = open_to_read(table.file);
    stream.seekg(static_cast<std::streamoff>(size / count * i)).ignore(kUsualLongestRow, '\n');
    if (!stream.good() || stream.unget().get() != '\n') continue;
    shares.back().end = static_cast<std::uint64_t>(stream.tellg());
    shares.push_back({.begin = shares.back().end});
  }
  return shares;
}

/// The file's line break, where its first line is the header or the first row, and DuckDB can be told of it.
std::optional<std::string> first_ending(const Table& table, bool has_header) {
  RecordReader reader(table.file, table.dialect, {});
  Record record;
  if (table.rows.line != (has_header ? 2 : 1) || !reader.next(record) || record.quoting != Quoting::Regular ||
      (record.ending != "\n" && record.ending != "\r\n") ||
      (table.header.line == 1 && record.text.size() > kUsualLongestRow)) {
    return std::nullopt;
  }
  return std::string(record.ending);
}

/// Writes rows as fields in standard form, each after a comma, so that no row is ever an empty line.
class Standardizer {
 public:
  Standardizer(const Table& table, const Load& load)
      : table_(table), settings_(load.settings), slots_(slots_of(table, load.readings)) {}

  const std::string& row(const Record& record) {
    row_.clear();
    for (const Slot& slot : slots_) {
      row_ += ',';
      const Cell& cell = record.cells[slot.position];
      if (!(slot.is_text ? add_text(record, cell, slot) : add_value(record, cell, slot)) &&
          !slot.reading->column.nullable) {
        refuse(record, slot, "is NULL, but the column is NOT NULL", "fill it in, or remove NOT NULL");
      }
    }
    return row_ += '\n';
  }

 private:
  /// Both return false for NULL.
  bool add_text(const Record& record, const Cell& cell, const Slot& slot) {
    const Type& type = slot.reading->column.type;
    std::string_view text = cell.text;
    if (table_.padded && !cell.quoted && text.starts_with(' ')) text.remove_prefix(1);
    if (settings_.trim == true) text = unpadded(text);
    if (text.empty() && !(cell.quoted && table_.keeps_empty_text && type.id == TypeId::Varchar)) return false;
    if (!unpadded(text).empty() && is_null(unpadded(text), settings_)) return false;
    if (type.width > 0 && is_too_long(text, type)) {
      refuse(record, slot, "is too long for " + to_string(type), "correct it, or declare a greater length");
    }
    row_ += quote(text, '"');
    return true;
  }

  bool add_value(const Record& record, const Cell& cell, const Slot& slot) {
    const std::string_view value = unpadded(cell.text);
    if (is_null(value, settings_)) return false;
    if (is_standard(value, *slot.reading, table_.dialect.delimiter)) {
      row_ += value;
    } else if (const auto form = standard_form(value, *slot.reading, settings_)) {
      row_ += *form;
    } else {
      refuse(record, slot, "does not fit " + to_string(slot.reading->column.type),
             advice(value, *slot.reading, settings_));
    }
    return true;
  }

  [[noreturn]] void refuse(const Record& record, const Slot& slot, std::string_view problem, std::string help) const {
    const Cell& cell = record.cells[slot.position];
    const Place place = table_.place(record, cell);
    throw Failure(kValue,
                  fmt::format("{} in column `{}`, on line {}, {}",
                              cell.is_blank() ? "the field" : fmt::format("`{}`", excerpt(cell.text)),
                              slot.reading->column.name, place.line, problem),
                  place.span(), std::move(help));
  }

  const Table& table_;
  const Settings& settings_;
  std::vector<Slot> slots_;
  std::string row_;
};

}  // namespace

std::optional<Ready> as_it_is(const Table& table, const Load& load) {
  const Settings& settings = load.settings;
  const bool has_header = settings.header.value_or(true);
  const auto holds_syntax = [&](const std::string& null) {
    return null.find(table.dialect.quote.value_or('"')) != std::string::npos ||
           null.find(table.dialect.delimiter) != std::string::npos;
  };
  if (table.padded || table.dialect.escape || table.dialect.delimiter == ' ' || settings.footer_rows > 0 ||
      (!has_header && table.rows.begin > 0) || std::ranges::any_of(settings.null_values, holds_syntax)) {
    return std::nullopt;
  }
  const auto ending = first_ending(table, has_header);
  if (!ending) return std::nullopt;

  std::atomic<bool> given_up = false;
  const auto shares = shares_of(table);
  parallel_for(shares.size(), [&](std::size_t i, std::size_t /*worker*/) {
    if (!is_exact(table, shares[i], *ending, load, given_up)) given_up = true;
  });
  if (given_up) return std::nullopt;

  const auto slots = slots_of(table, load.readings);
  auto nulls = settings.null_values;
  nulls.emplace_back();
  return Ready{table.file.path,
               sql("{}, header = {}, delim = {}, new_line = {}, nullstr = [{}], allow_quoted_nulls = {}",
                   column_types(slots, table.names.size(), table.dialect.quote), has_header,
                   Literal{{&table.dialect.delimiter, 1}}, Literal{*ending == "\n" ? "\\n" : "\\r\\n"},
                   duck::literals(nulls), !table.keeps_empty_text),
               select_list(slots, load.readings)};
}

Ready standard_copy(const Table& table, const Load& load, Scratch& scratch) {
  Standardizer standardizer(table, load);
  FileWriter writer(scratch.new_file());
  std::size_t longest = 0;
  for_each_row(table, load.settings, load.declared, [&](const Record& record) {
    const std::string& row = standardizer.row(record);
    longest = std::max(longest, row.size());
    writer.write(row.size() == 1 ? "\"\"\n" : row);
  });
  auto slots = slots_of(table, load.readings);
  for (std::size_t i = 0; i < slots.size(); ++i) slots[i].position = i + 1;
  const Sql room = longest > kUsualLongestRow ? sql(", max_line_size = {0}, buffer_size = {0}", longest * 2) : Sql();
  return {writer.finish(),
          sql("{}, header = false, delim = ',', new_line = '\\n', allow_quoted_nulls = false{}",
              column_types(slots, slots.size() + 1, '"'), room),
          select_list(slots, load.readings)};
}

void check_values(const Table& table, const Load& load) {
  Standardizer standardizer(table, load);
  for_each_row(table, load.settings, load.declared, [&](const Record& record) { standardizer.row(record); });
}

Type with_text_leaves(Type type) {
  if (!is_nested(type.id)) return {type.id == TypeId::Json ? TypeId::Json : TypeId::Varchar};
  for (auto& field : type.fields) field.type = with_text_leaves(field.type);
  return type;
}

std::string literal_pattern(const std::string& path) {
  return replace_all(replace_all(replace_all(path, "[", "[[]"), "*", "[*]"), "?", "[?]");
}

}  // namespace hw::connect::csv
