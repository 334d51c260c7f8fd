#include "connect/csv/profile.hpp"

#include <algorithm>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "connect/csv/values.hpp"

namespace hw::connect::csv {
namespace {

/// A spreadsheet shows a whole number in full up to this many digits, and then rounds it.
constexpr int kDigitsShownInFull = 11;
constexpr int kDigitsThatFitBigint = 18;
/// A column that is mostly words by then is text whatever follows.
constexpr std::int64_t kEnoughValues = 100;

void add(NumberTally& tally, const NumberTally& more) {
  tally.count += more.count;
  tally.whole_digits = std::max(tally.whole_digits, more.whole_digits);
  tally.scale = std::max(tally.scale, more.scale);
  tally.needed_scale = std::max(tally.needed_scale, more.needed_scale);
  tally.has_decimal_mark |= more.has_decimal_mark;
  tally.exceeds_bigint |= more.exceeds_bigint;
  tally.exceeds_double |= more.exceeds_double;
  tally.has_rounded |= more.has_rounded;
  tally.has_code |= more.has_code;
}

NumberTally tally_of(const Number& number) {
  const int whole = number.whole_digits();
  return {.count = 1,
          .whole_digits = whole,
          .scale = std::max(number.scale, 0),
          .needed_scale = number.scale > 0 ? number.needed_scale() : 0,
          .has_decimal_mark = number.has_decimal_mark,
          .exceeds_bigint =
              whole > kDigitsThatFitBigint && !number.is_between("-9223372036854775808", "9223372036854775807"),
          .exceeds_double = !number.fits_double(),
          .has_rounded = number.scale < 0 && whole > kDigitsShownInFull,
          .has_code = number.looks_like_code};
}

/// Looks at the values of one column.
class Observer {
 public:
  Observer(const Table& table, const Settings& settings, std::size_t position)
      : table_(table), settings_(settings), position_(position), profile_{.name = table.names[position]} {
    profile_.formatted_dates.resize(date_formats(settings).size());
  }

  void observe(const Record& record) {
    const std::string_view raw = record.cells[position_].text;
    const std::string_view value = unpadded(raw);
    if (is_null(value, settings_)) return;
    ++profile_.values;
    if (table_.padded ? !raw.ends_with(value) : value.size() != raw.size()) keep(profile_.padded, record);
    if (profile_.values > kEnoughValues && words_ * 2 > profile_.values) {
      ++words_;
    } else if (!observe_number(value, record) && !observe_date(value, record) && !observe_other(value)) {
      ++words_;
      keep(profile_.word, record);
    }
  }

  ColumnProfile take() { return std::move(profile_); }

 private:
  void keep(std::optional<Sample>& sample, const Record& record) const {
    const Cell& cell = record.cells[position_];
    if (!sample) sample = Sample{excerpt(unpadded(cell.text)), table_.place(record, cell)};
  }

  bool observe_number(std::string_view value, const Record& record) {
    if (value.front() >= 'A' && value.front() <= 'z') return false;
    const bool marked = std::ranges::any_of(value, [](char c) { return c == '.' || c == ','; });
    std::optional<NumberTally> tally;
    bool found = false;
    for (std::size_t i = 0; i < kDecimalMarks.size(); ++i) {
      if (i == 0 || marked) {
        const auto number = parse_number(value, kDecimalMarks[i], settings_.thousands_separator);
        tally = number ? std::optional(tally_of(*number)) : std::nullopt;
      }
      if (tally) add(profile_.numbers[i], *tally);
      found = found || tally;
    }
    if (found && marked) keep(profile_.marked_number, record);
    return found;
  }

  bool observe_date(std::string_view value, const Record& record) {
    if (value.size() < 6 || value.size() > 64) return false;
    auto moment = parse_iso_moment(value);
    if (moment) {
      ++profile_.iso_dates;
    } else if (std::ranges::count_if(value, is_digit) >= 3) {
      moment = observe_formats(value, record);
    }
    if (!moment) return false;
    ++profile_.dates;
    if (!moment->time) return true;
    ++profile_.with_time;
    profile_.with_offset += moment->time->offset ? 1 : 0;
    profile_.fraction_digits = std::max(profile_.fraction_digits, moment->time->fraction.size());
    return true;
  }

  std::optional<Moment> observe_formats(std::string_view value, const Record& record) {
    const auto& formats = date_formats(settings_);
    std::optional<Moment> first;
    for (std::size_t i = 0; i < formats.size(); ++i) {
      const auto moment = parse_moment(value, formats[i]);
      if (!moment) continue;
      ++profile_.formatted_dates[i];
      if (formats[i].ends_with("%y") || (first && first->day != moment->day)) keep(profile_.unclear_date, record);
      if (!first) first = moment;
    }
    return first;
  }

  bool observe_other(std::string_view value) {
    if (iequals(value, "true") || iequals(value, "false")) {
      ++profile_.booleans;
    } else if (is_non_finite(value)) {
      ++profile_.non_finite;
    } else if (is_clock_time(value)) {
      ++profile_.times;
    } else {
      return false;
    }
    return true;
  }

  /// Without seconds it could as well be a score or a length of time.
  static bool is_clock_time(std::string_view value) {
    const auto time = parse_time(value);
    return time && !time->offset && time->fraction.size() <= 6 && std::ranges::count(value, ':') == 2;
  }

  const Table& table_;
  const Settings& settings_;
  std::size_t position_;
  ColumnProfile profile_;
  std::int64_t words_ = 0;
};

void add(ColumnProfile& column, const ColumnProfile& more) {
  using Self = ColumnProfile;
  for (const auto count : {&Self::values, &Self::booleans, &Self::times, &Self::non_finite, &Self::dates,
                           &Self::iso_dates, &Self::with_time, &Self::with_offset}) {
    column.*count += more.*count;
  }
  for (const auto sample : {&Self::marked_number, &Self::unclear_date, &Self::word, &Self::padded}) {
    if (!(column.*sample)) column.*sample = more.*sample;
  }
  for (std::size_t i = 0; i < column.numbers.size(); ++i) add(column.numbers[i], more.numbers[i]);
  for (std::size_t i = 0; i < column.formatted_dates.size(); ++i) column.formatted_dates[i] += more.formatted_dates[i];
  column.fraction_digits = std::max(column.fraction_digits, more.fraction_digits);
}

}  // namespace

const std::vector<std::string>& date_formats(const Settings& settings) {
  static const std::vector<std::string> kTried = {
      "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y",  "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y-%m-%d",
      "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y",
  };
  return settings.date_formats.empty() ? kTried : settings.date_formats;
}

bool is_null(std::string_view value, const Settings& settings) {
  return value.empty() || std::ranges::find(settings.null_values, value) != settings.null_values.end();
}

Profile profile_of(const Table& table, const Settings& settings, const Declared& declared) {
  std::vector<Observer> observers;
  for (std::size_t i = 0; i < table.names.size(); ++i) {
    if (table.names[i].empty() || (declared.only && find_column(declared.columns, table.names[i]) == nullptr)) continue;
    observers.emplace_back(table, settings, i);
  }
  Profile profile{.delimiters = std::string(1, table.dialect.delimiter)};
  for_each_row(table, settings, declared, [&](const Record& record) {
    for (auto& observer : observers) observer.observe(record);
    const Cell* cell = profile.swallowed || settings.quote_is_given ? nullptr : swallows_rows(table, record);
    if (cell != nullptr) profile.swallowed = table.place(record, *cell);
  });
  for (auto& observer : observers) profile.columns.push_back(observer.take());
  return profile;
}

void merge(Profile& profile, const Profile& more) {
  profile.delimiters += more.delimiters;
  if (!profile.swallowed) profile.swallowed = more.swallowed;
  for (const auto& column : more.columns) {
    const auto known =
        std::ranges::find_if(profile.columns, [&](const ColumnProfile& c) { return iequals(c.name, column.name); });
    if (known == profile.columns.end()) {
      profile.columns.push_back(column);
    } else {
      add(*known, column);
    }
  }
}

}  // namespace hw::connect::csv
