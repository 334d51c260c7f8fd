#include "connect/csv/reading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "connect/csv/values.hpp"

namespace hw::connect::csv {
namespace {

const Code kAmbiguous{"HW0510", "a date or a number can be read in two ways",
                      "01/02/2026 is in January or in February, and 1,234 is about one or about a thousand. Where no "
                      "other value in the file settles it, say which with `date_format:` or `decimal_separator:` in "
                      "the seed's or the source's entry in headwater.yml, or declare the column as VARCHAR."};
const Code kText{"HW0511", "a column is kept as text, just as it is written",
                 "A column is a number or a date only if every value is, so a single `n/a` makes it VARCHAR. List "
                 "such markers under `null_values:`. Spaces around text are kept unless `trim: true` is set. "
                 "Declaring the column's type, or setting `trim: false`, ends the warning."};

const Code kCodes{"HW0536", "a column of numbers turns out to hold codes",
                  "Earlier files gave this column a numeric type, and a new one has a value such as 01067, which a "
                  "number would not keep. Declared as VARCHAR, with `on_schema_change: sync`, a stored column of whole "
                  "numbers becomes text and keeps its rows. Declared as a number, it drops the zeros."};

constexpr int kWidestDecimal = 38;
constexpr int kQuickDecimal = 18;
/// More decimal places than this come from floating point, and would soon overflow as DECIMAL in a product.
constexpr int kMostUsualPlaces = 9;

bool is_dated(TypeId id) { return id == TypeId::Date || is_timestamp(id); }
bool is_day_first(const std::string& format) { return format.starts_with("%d"); }

/// The indexes of the highest counts.
template <class Items, class Count>
std::vector<std::size_t> best_of(const Items& items, Count count) {
  std::int64_t highest = 0;
  for (const auto& item : items) highest = std::max(highest, count(item));
  std::vector<std::size_t> best;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (count(items[i]) == highest) best.push_back(i);
  }
  return best;
}

std::vector<std::size_t> best_marks(const ColumnProfile& column) {
  return best_of(column.numbers, [](const NumberTally& tally) { return tally.count; });
}

std::vector<std::size_t> best_formats(const ColumnProfile& column) {
  return best_of(column.formatted_dates, [](std::int64_t count) { return count; });
}

bool is_all_numbers(const ColumnProfile& column, std::size_t mark) {
  const NumberTally& tally = column.numbers[mark];
  return tally.count > 0 && tally.count + column.non_finite == column.values && !tally.has_code;
}

/// $12.50, 12,50 € or 12%.
bool is_number_with_unit(std::string value) {
  for (const char* unit : {"$", "€", "£", "¥", "%", "\u00A0"}) value = replace_all(value, unit, "");
  return std::ranges::any_of(kDecimalMarks,
                             [&](char mark) { return parse_number(trim(value), mark, std::nullopt).has_value(); });
}

Type number_type(const NumberTally& tally, bool has_non_finite) {
  const int digits = tally.whole_digits + tally.scale;
  const bool floats = tally.has_rounded || tally.needed_scale > kMostUsualPlaces || digits > kWidestDecimal;
  if (!tally.exceeds_double && (has_non_finite || floats)) return {TypeId::Double};
  if (has_non_finite || digits > kWidestDecimal) return {TypeId::Varchar};
  if (tally.scale == 0) return {tally.exceeds_bigint ? TypeId::Varchar : TypeId::BigInt};
  return decimal_type(digits <= kQuickDecimal ? kQuickDecimal : kWidestDecimal, tally.scale);
}

Type date_type(const ColumnProfile& column) {
  if (column.with_time == 0) return {TypeId::Date};
  if (column.with_offset == column.values && column.fraction_digits <= 6) return {TypeId::TimestampTz};
  if (column.with_offset > 0 || column.fraction_digits > 9) return {TypeId::Varchar};
  return {column.fraction_digits > 6 ? TypeId::TimestampNs : TypeId::Timestamp};
}

/// Whether `stored` holds every value that `inferred` was chosen for.
bool holds(const Type& stored, const Type& inferred, const NumberTally& tally) {
  if (is_numeric(inferred.id) && inferred.id != TypeId::Double) {
    if (stored.id == TypeId::BigInt) return tally.needed_scale == 0 && !tally.exceeds_bigint;
    if (stored.id == TypeId::Double) return !tally.exceeds_double;
    return stored.id == TypeId::Decimal && tally.needed_scale <= stored.scale &&
           tally.whole_digits <= stored.width - stored.scale;
  }
  if (stored.id == TypeId::TimestampNs) return inferred.id == TypeId::Date || inferred.id == TypeId::Timestamp;
  return stored.id == TypeId::Timestamp && inferred.id == TypeId::Date;
}

class Chooser {
 public:
  Chooser(const Profile& profile, const Settings& settings, const Columns& declared, const Earlier& earlier,
          Diagnostics& warnings)
      : settings_(settings),
        earlier_(earlier),
        formats_(date_formats(settings)),
        warnings_(warnings),
        has_commas_(profile.delimiters.find(',') != std::string::npos),
        has_semicolons_(profile.delimiters.find(';') != std::string::npos) {
    for (const auto& column : profile.columns) {
      const Column* given = find_column(declared, column.name);
      if (given == nullptr || given->type.id != TypeId::Varchar) gather_evidence(column);
    }
  }

  Reading declared(const ColumnProfile& column, const Column& given) {
    Reading reading{given};
    if (is_numeric(given.type.id)) reading.decimal_mark = kDecimalMarks.at(choose_mark(column));
    if (is_dated(given.type.id)) reading.date_formats = choose_formats(column);
    return reading;
  }

  Reading inferred(const ColumnProfile& column) {
    const Column* stored = find_column(earlier_.columns, column.name);
    if (stored != nullptr && column.values == 0) return {{column.name, stored->type}};
    if (stored != nullptr && !earlier_.binds(*stored)) stored = nullptr;
    if (stored != nullptr && stored->type.id == TypeId::Varchar) return {{column.name, stored->type}};
    Reading reading{{column.name, {TypeId::Varchar}}};
    Type& type = reading.column.type;
    std::size_t mark = 0;
    if (column.values == 0) return reading;
    if (column.booleans == column.values) {
      type = {TypeId::Boolean};
    } else if (column.times == column.values) {
      type = {TypeId::Time};
    } else if (may_be_numbers(column)) {
      mark = choose_mark(column);
      reading.decimal_mark = kDecimalMarks.at(mark);
      if (is_all_numbers(column, mark)) type = number_type(column.numbers[mark], column.non_finite > 0);
    } else if (is_all_dates(column)) {
      type = date_type(column);
      if (type.id != TypeId::Varchar) reading.date_formats = choose_formats(column);
    }
    if (stored != nullptr && is_numeric(stored->type.id)) refuse_codes(column, *stored);
    if (type.id == TypeId::Varchar) warn_of_text(column);
    if (stored != nullptr && holds(stored->type, type, column.numbers[mark])) type = stored->type;
    return reading;
  }

 private:
  /// A column that only one notation reads speaks for the others in the file.
  void gather_evidence(const ColumnProfile& column) {
    if (const auto marks = best_marks(column); marks.size() == 1) {
      if (is_all_numbers(column, marks[0]) && column.numbers[marks[0]].has_decimal_mark) marks_.insert(marks[0]);
    }
    if (const auto best = best_formats(column); best.size() == 1 && is_all_dates(column)) {
      settled_formats_.insert(best[0]);
    }
  }

  /// The one of `candidates` that earlier files wrote the column with, if there is just one.
  template <class Spell>
  [[nodiscard]] std::optional<std::size_t> remembered(const ColumnProfile& column, std::vector<std::size_t> candidates,
                                                      Spell spell) const {
    const auto known = earlier_.notations.find(lower(column.name));
    if (known == earlier_.notations.end()) return std::nullopt;
    std::erase_if(candidates, [&](std::size_t i) { return !known->second.contains(spell(i)); });
    return candidates.size() == 1 ? std::optional(candidates.front()) : std::nullopt;
  }

  [[nodiscard]] bool is_all_dates(const ColumnProfile& column) const {
    if (!settings_.date_formats.empty()) return column.dates == column.values;
    return column.iso_dates + std::ranges::max(column.formatted_dates) == column.values;
  }

  [[nodiscard]] bool may_be_numbers(const ColumnProfile& column) const {
    if (is_all_numbers(column, 0)) return true;
    // Groups after points, with nothing else that is European about the file, are addresses or versions.
    return is_all_numbers(column, 1) &&
           (column.numbers[1].has_decimal_mark || has_semicolons_ || marks_.contains(1) || settings_.decimal_separator);
  }

  [[nodiscard]] std::size_t choose_mark(const ColumnProfile& column) const {
    if (settings_.decimal_separator) return settings_.decimal_separator == '.' ? 0 : 1;
    if (!column.marked_number) return 0;
    const auto best = best_marks(column);
    if (const auto mark = remembered(column, best, [](std::size_t i) { return std::string(1, kDecimalMarks.at(i)); }))
      return *mark;
    // Between commas, "1,2" is as likely a list as a number.
    const auto is_plausible = [&](std::size_t mark) { return mark == 0 || !has_commas_; };
    if (best.size() == 1 && column.numbers[best[0]].has_decimal_mark && is_plausible(best[0])) return best[0];
    if (best.front() == 0 && column.numbers[0].has_decimal_mark && has_commas_ && !has_semicolons_) return 0;
    if (marks_.size() == 1 && std::ranges::count(best, *marks_.begin()) > 0 && is_plausible(*marks_.begin())) {
      const auto number =
          parse_number(column.marked_number->value, kDecimalMarks.at(*marks_.begin()), settings_.thousands_separator);
      if (best.size() > 1 && number) note_guess(column, *column.marked_number, number->str(), "decimal_separator");
      return *marks_.begin();
    }
    if (best.front() == 0 && column.numbers[0].has_decimal_mark && !has_semicolons_ && marks_.empty()) return 0;
    refuse_number(column);
  }

  [[noreturn]] void refuse_number(const ColumnProfile& column) const {
    const Sample& sample = *column.marked_number;
    std::vector<std::string> choices;
    for (const char mark : kDecimalMarks) {
      if (const auto number = parse_number(sample.value, mark, settings_.thousands_separator)) {
        choices.push_back(fmt::format("`decimal_separator: \"{}\"` to read it as {}", mark, number->str()));
      }
    }
    choices.emplace_back("declare the column as VARCHAR");
    refuse(column, sample, "number", choices);
  }

  [[nodiscard]] std::vector<std::string> choose_formats(const ColumnProfile& column) const {
    if (!settings_.date_formats.empty()) return formats_;
    if (column.dates == column.iso_dates) return {};
    auto best = best_formats(column);
    if (const auto format = remembered(column, best, [&](std::size_t i) { return formats_[i]; }))
      return {formats_[*format]};
    const auto is_settled = [&](std::size_t format) { return settled_formats_.contains(format); };
    if (best.size() > 1 && std::ranges::count_if(best, is_settled) == 1) {
      best = {*std::ranges::find_if(best, is_settled)};
      const auto moment =
          column.unclear_date ? parse_moment(column.unclear_date->value, formats_[best[0]]) : std::nullopt;
      if (moment) note_guess(column, *column.unclear_date, moment->str(), "date_format");
    }
    const std::string& format = formats_[best.front()];
    if (!column.unclear_date || (best.size() == 1 && !format.ends_with("%y"))) return {format};
    std::vector<std::string> choices;
    for (const std::size_t index : best) {
      const auto moment = parse_moment(column.unclear_date->value, formats_[index]);
      choices.push_back(fmt::format("`date_format: \"{}\"` {}", formats_[index],
                                    moment                          ? "to read it as " + moment->str()
                                    : is_day_first(formats_[index]) ? "if the day is first"
                                                                    : "if the month is first"));
    }
    refuse(column, *column.unclear_date, "date", choices);
  }

  [[noreturn]] static void refuse(const ColumnProfile& column, const Sample& sample, std::string_view what,
                                  const std::vector<std::string>& choices) {
    throw Failure(kAmbiguous,
                  fmt::format("`{}` in column `{}`, on line {}, is an ambiguous {}", sample.value, column.name,
                              sample.place.line, what),
                  sample.place.span(), "in headwater.yml, add " + join(choices, ", or "));
  }

  /// A cast to the stored type would quietly make 1067 of 01067.
  static void refuse_codes(const ColumnProfile& column, const Column& stored) {
    if (!column.numbers[0].has_code) return;
    throw Failure(kCodes,
                  fmt::format("`{}` is stored as {}, but its new values have leading zeros or a `+`", column.name,
                              to_string(stored.type)),
                  {},
                  fmt::format("declare the source's `columns:`, with `{}: VARCHAR`, and set `on_schema_change: sync`",
                              column.name));
  }

  void note_guess(const ColumnProfile& column, const Sample& sample, const std::string& reading,
                  std::string_view setting) const {
    warnings_.push_back(note(kAmbiguous,
                             fmt::format("`{}` in column `{}` is read as {}, in the way of another column",
                                         sample.value, column.name, reading),
                             sample.place.span(),
                             fmt::format("set `{}:` to say how it is written, or declare it as VARCHAR", setting)));
  }

  void warn_of_text(const ColumnProfile& column) {
    const NumberTally& numbers = column.numbers[best_marks(column).front()];
    const std::int64_t typed = std::max(numbers.has_code ? 0 : numbers.count, column.dates);
    if (column.word && typed * 3 >= column.values * 2) {
      const auto why = fmt::format("on line {} is not a {} like most of its values", column.word->place.line,
                                   typed == column.dates ? "date" : "number");
      warnings_.push_back(kept_as_text(column.name, *column.word, why));
    } else if (column.word && is_number_with_unit(column.word->value)) {
      warnings_.push_back(
          warning(kText, fmt::format("`{}` is VARCHAR, because `{}` has a unit", column.name, column.word->value),
                  column.word->place.span(),
                  "save the numbers without it, or declare the column as VARCHAR and convert it in a model"));
    } else if (column.dates == column.values) {
      warnings_.push_back(warning(
          kText, fmt::format("`{}` is VARCHAR, because no one format and type holds all its dates", column.name), {},
          "list the formats under `date_format:`, or declare the column's type"));
    } else if (column.padded && !settings_.trim) {
      warnings_.push_back(warning(
          kText, fmt::format("`{}` in column `{}` keeps the spaces around it", column.padded->value, column.name),
          column.padded->place.span(), "add `trim: true` to remove such spaces, or `trim: false` to keep them"));
    }
  }

  const Settings& settings_;
  const Earlier& earlier_;
  const std::vector<std::string>& formats_;
  Diagnostics& warnings_;
  bool has_commas_;
  bool has_semicolons_;
  std::set<std::size_t> marks_;
  std::set<std::size_t> settled_formats_;
};

}  // namespace

Columns columns_of(const Readings& readings) {
  Columns columns;
  for (const auto& reading : readings) columns.push_back(reading.column);
  return columns;
}

Diagnostic kept_as_text(const std::string& column, const Sample& word, const std::string& why) {
  return warning(
      kText, fmt::format("`{}` is VARCHAR, because `{}` {}", column, word.value, why), word.place.span(),
      std::ranges::any_of(word.value, is_digit)
          ? "correct it, or declare the column as VARCHAR and convert it in a model"
          : fmt::format("correct it, add `null_values: [\"{}\"]` if it means NULL, or declare the column as VARCHAR",
                        word.value));
}

Readings choose_readings(const Profile& profile, const Settings& settings, const Columns& declared, Earlier& earlier,
                         Diagnostics& warnings) {
  Chooser chooser(profile, settings, declared, earlier, warnings);
  if (profile.swallowed) warnings.push_back(swallowed_rows(*profile.swallowed, Severity::Warning));
  Readings readings;
  for (const auto& column : profile.columns) {
    const Column* given = find_column(declared, column.name);
    const Reading& reading =
        readings.emplace_back(given != nullptr ? chooser.declared(column, *given) : chooser.inferred(column));
    // A point is what a file with commas has anyway.
    const bool has_mark = reading.decimal_mark == ',' ||
                          (reading.decimal_mark && profile.delimiters.find_first_not_of(',') != std::string::npos);
    if (has_mark && column.marked_number && is_numeric(reading.column.type.id) && !settings.decimal_separator) {
      earlier.notations[lower(column.name)].emplace(1, *reading.decimal_mark);
    }
    if (!reading.date_formats.empty() && settings.date_formats.empty()) {
      earlier.notations[lower(column.name)].insert(reading.date_formats.front());
    }
  }
  return readings;
}

}  // namespace hw::connect::csv
