// Functions of dates and times. A tumbling window is a GROUP BY on `time_bucket` or `date_trunc`, and has no watermark,
// so no row is ever too late for it.

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "engines/flink/expressions.hpp"

namespace hw::engines::flink {
namespace {

/// 2000-01-03, a Monday, from which DuckDB counts buckets.
constexpr std::int64_t kBucketOrigin = 10'959 * kMicrosecondsOfDay;
constexpr std::int64_t kMostDays = 3'652'059;

class TimeCall {
 public:
  TimeCall(Expressions& expressions, const Expression& call, const Row& row)
      : expressions_(expressions), call_(call), row_(row), kinds_(spark::signature(call)) {}

  std::optional<std::string> translate() {
    if (is("time_bucket", "v dtz")) return bucket();
    if (is("date_trunc datetrunc", "s dtz")) return truncated(lower(expressions_.constant(call_, 0)));
    if (is("date_part datepart", "s dtz")) return part(lower(expressions_.constant(call_, 0)), 1);
    if (is("year quarter month day dayofweek isodow hour minute second", "dtz")) return part(call_.name, 0);
    if (is("epoch_us", "tz")) return value(0);
    if (is("epoch_ms", "i")) return in_range(shifted(value(0), 3), call_.type, {value(0)});
    if (is("-", "d d")) return fill("($0 - $1)", {value(0), value(1)});
    if (is("+ -", "d i"))
      return in_range(fill("($0 $2 $1)", {value(0), value(1), call_.name}), call_.type, {value(0), value(1)});
    if (is("+ -", "dtz v")) return moved();
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool is(std::string_view names, std::string_view arguments) const {
    return contains_name(split(names, ' '), call_.name) && spark::matches(arguments, kinds_);
  }

  std::string value(std::size_t argument) { return expressions_.value(call_.arguments.at(argument), row_); }

  std::string microseconds(std::size_t argument) {
    return converted(value(argument), call_.arguments[argument].type, {TypeId::Timestamp});
  }

  std::string days(std::size_t argument) {
    return converted(value(argument), call_.arguments[argument].type, {TypeId::Date});
  }

  std::string result_of(const std::string& time) const { return converted(time, {TypeId::Timestamp}, call_.type); }

  /// Its days, and its whole length in microseconds.
  std::pair<std::int64_t, std::int64_t> interval(std::size_t argument) {
    const auto parts = split(expressions_.constant(call_, argument), ' ');
    const std::int64_t whole_days = parse_integer(parts.at(1)).value_or(0);
    const std::int64_t rest = parse_integer(parts.at(2)).value_or(0);
    if (parts[0] != "0") throw spark::unsupported_call(call_, "its interval cannot have months: use `date_trunc`");
    if (std::abs(whole_days) > kMostDays || std::abs(rest / kMicrosecondsOfDay) > kMostDays)
      throw spark::unsupported_call(call_, "its interval is too long");
    return {whole_days, whole_days * kMicrosecondsOfDay + rest};
  }

  static std::string floor_to(const std::string& time, std::int64_t width) {
    return fill("($0 - $1)", {time, floor_remainder(fill("$0 - $1", {time, std::to_string(kBucketOrigin)}), width)});
  }

  std::string bucket() {
    const std::int64_t width = interval(0).second;
    if (width <= 0) throw spark::unsupported_call(call_, "its interval must be positive");
    const std::string start = floor_to(microseconds(1), width);
    // The first day of the year 1 starts a bucket of any width that divides a day.
    return result_of(kMicrosecondsOfDay % width == 0 ? start : in_range(start, {TypeId::Timestamp}, {value(1)}));
  }

  std::string truncated(const std::string& unit) {
    static const std::map<std::string, std::int64_t> kWidths = {{"second", 1'000'000},
                                                                {"minute", 60'000'000},
                                                                {"hour", 3'600'000'000},
                                                                {"day", kMicrosecondsOfDay},
                                                                {"week", 7 * kMicrosecondsOfDay}};
    expressions_.need_utc(call_.arguments[1].type);
    if (kWidths.contains(unit)) return result_of(floor_to(microseconds(1), kWidths.at(unit)));
    if (unit != "month" && unit != "year")
      throw spark::unsupported_call(call_, "the units are second, minute, hour, day, week, month and year");
    const std::string first =
        fill("($0 - $1($2) + 1)", {days(1), unit == "month" ? "DAYOFMONTH" : "DAYOFYEAR", calendar_day(days(1))});
    return converted(first, {TypeId::Date}, call_.type);
  }

  std::string part(const std::string& name, std::size_t argument) {
    static const std::map<std::string, std::pair<std::int64_t, std::int64_t>> kOfClock = {
        {"hour", {kMicrosecondsOfDay, 3'600'000'000}},
        {"minute", {3'600'000'000, 60'000'000}},
        {"second", {60'000'000, 1'000'000}}};
    expressions_.need_utc(call_.arguments[argument].type);
    if (contains_name({"year", "quarter", "month", "day"}, name))
      return fill("EXTRACT($0 FROM $1)", {upper(name), calendar_day(days(argument))});
    if (name == "dayofweek" || name == "dow") return floor_remainder(days(argument) + " + 4", 7);
    if (name == "isodow") return "(" + floor_remainder(days(argument) + " + 3", 7) + " + 1)";
    if (!kOfClock.contains(name))
      throw spark::unsupported_call(call_,
                                    "the parts are year, quarter, month, day, dow, isodow, hour, minute and second");
    const auto [whole, unit] = kOfClock.at(name);
    return fill("($0 / $1)", {floor_remainder(microseconds(argument), whole), std::to_string(unit)});
  }

  std::string moved() {
    const auto [whole_days, length] = interval(1);
    if (whole_days != 0) expressions_.need_utc(call_.type);
    return in_range(fill("($0 $1 ($2))", {microseconds(0), call_.name, std::to_string(length)}), call_.type,
                    {value(0)});
  }

  Expressions& expressions_;
  const Expression& call_;
  const Row& row_;
  std::string kinds_;
};

}  // namespace

std::optional<std::string> time_call(Expressions& expressions, const Expression& call, const Row& row) {
  return TimeCall(expressions, call, row).translate();
}

}  // namespace hw::engines::flink
