#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connect/csv/table.hpp"

namespace hw::connect::csv {

/// A value to show in a message.
struct Sample {
  std::string value;
  Place place;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value, place);
  }
};

/// The values of a column that read as numbers with one decimal mark.
struct NumberTally {
  std::int64_t count = 0;
  int whole_digits = 0;
  int scale = 0;         ///< as written
  int needed_scale = 0;  ///< without zeros at the end
  bool has_decimal_mark = false;
  bool exceeds_bigint = false;
  bool exceeds_double = false;
  /// One such as 1.23457E+17, whose last digits are not known.
  bool has_rounded = false;
  bool has_code = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(count, whole_digits, scale, needed_scale, has_decimal_mark, exceeds_bigint, exceeds_double, has_rounded,
            has_code);
  }
};

inline constexpr std::array<char, 2> kDecimalMarks = {'.', ','};

/// Everything that a column's type and notation are chosen by. NULLs count nowhere.
struct ColumnProfile {
  std::string name;
  std::int64_t values = 0;
  std::int64_t booleans = 0;
  std::int64_t times = 0;
  std::int64_t non_finite = 0;
  std::array<NumberTally, 2> numbers;  ///< by `kDecimalMarks`
  std::int64_t dates = 0;              ///< in any format
  std::int64_t iso_dates = 0;
  std::vector<std::int64_t> formatted_dates;  ///< the others, by `date_formats`
  std::int64_t with_time = 0;
  std::int64_t with_offset = 0;
  std::size_t fraction_digits = 0;  ///< of a second
  /// The first of each kind.
  std::optional<Sample> marked_number;
  std::optional<Sample> unclear_date;  ///< one that two formats read differently, or whose year has two digits
  std::optional<Sample> word;          ///< neither a number nor a date
  std::optional<Sample> padded;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, values, booleans, times, non_finite, numbers, dates, iso_dates, formatted_dates, with_time,
            with_offset, fraction_digits, marked_number, unclear_date, word, padded);
  }
};

struct Profile {
  std::vector<ColumnProfile> columns;
  std::string delimiters;          ///< one for each file
  std::optional<Place> swallowed;  ///< the first cell that `swallows_rows`

  template <class Archive>
  void serialize(Archive& archive) {
    archive(columns, delimiters, swallowed);
  }
};

/// The user's formats, or else those that are tried.
const std::vector<std::string>& date_formats(const Settings& settings);

/// Whether a value, without the spaces around it, stands for NULL.
bool is_null(std::string_view value, const Settings& settings);

/// Reads every row. Throws a Failure for a malformed one.
Profile profile_of(const Table& table, const Settings& settings, const Declared& declared);

/// Adds another file's profile, matching columns by name.
void merge(Profile& profile, const Profile& more);

}  // namespace hw::connect::csv
