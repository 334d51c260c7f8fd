// Dates and times. Each rule needs a case in tests/spark_cases.py, which runs on both engines.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engines/spark/scalars.hpp"

namespace hw::engines::spark {
namespace {

using Table = std::map<std::string, std::string_view>;

/// Of a wall time. Each is a function, and also a part for `date_part`.
const Table kParts = {
    {"year", "year($0)"},
    {"quarter", "quarter($0)"},
    {"month", "month($0)"},
    {"day", "day($0)"},
    {"dayofmonth", "day($0)"},
    {"hour", "hour($0)"},
    {"minute", "minute($0)"},
    {"second", "second($0)"},
    {"dow", "dayofweek($0) - 1"},
    {"dayofweek", "dayofweek($0) - 1"},
    {"isodow", "weekday($0) + 1"},
    {"doy", "dayofyear($0)"},
    {"dayofyear", "dayofyear($0)"},
    {"week", "weekofyear($0)"},
    {"weekofyear", "weekofyear($0)"},
    {"isoyear", "extract(YEAROFWEEK FROM $0)"},
    {"monthname", "date_format($0, 'MMMM')"},
    {"dayname", "date_format($0, 'EEEE')"},
    {"last_day", "last_day($0)"},
};

/// Of an instant.
const Table kEpochs = {
    {"epoch", "unix_micros($0) / 1E6"},
    {"epoch_us", "unix_micros($0)"},
};

/// `date_diff` counts the boundaries between two wall times: the difference of these.
const Table kCounts = {
    {"year", "year($0)"},
    {"month", "(year($0) * 12 + month($0))"},
    {"day", "unix_date(CAST($0 AS DATE))"},
    {"hour", "floor(CAST(unix_seconds(CAST($0 AS TIMESTAMP_LTZ)) AS DOUBLE) / 3600)"},
    {"minute", "floor(CAST(unix_seconds(CAST($0 AS TIMESTAMP_LTZ)) AS DOUBLE) / 60)"},
    {"second", "unix_seconds(CAST($0 AS TIMESTAMP_LTZ))"},
};

/// An INTERVAL made of a number is so many months, days or microseconds.
const std::map<std::string, std::pair<std::size_t, std::int64_t>> kIntervals = {
    {"to_years", {0, 12}}, {"to_months", {0, 1}},         {"to_weeks", {1, 7}},
    {"to_days", {1, 1}},   {"to_hours", {2, 3600000000}}, {"to_minutes", {2, 60000000}},
};

const std::map<char, std::string_view> kFormats = {{'Y', "yyyy"}, {'m', "MM"}, {'d', "dd"},
                                                   {'H', "HH"},   {'M', "mm"}, {'S', "ss"}};

class TimeCall {
 public:
  TimeCall(Scalars& scalars, const Expression& call, const Values& row)
      : scalars_(scalars), call_(call), row_(row), letters_(signature(call)) {}

  std::optional<std::string> translate() {
    const std::string& name = call_.name;
    if (name == "+" || name == "-") return arithmetic(name);
    if (takes("dtz")) return part(name, 0);
    if (is({"date_part", "datepart"}, "s dtz")) return part(unit(), 1);
    if (is({"date_trunc", "datetrunc"}, "s dtz")) return truncate(unit());
    if (is({"date_diff", "datediff"}, "s dtz dtz")) return difference(unit());
    if (is({"strftime"}, "dtz s")) return format();
    if (is({"make_date"}, "i i i"))
      return scalars_.fill("make_date(CAST($0 AS INT), CAST($1 AS INT), CAST($2 AS INT))", {at(0), at(1), at(2)});
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool takes(std::string_view pattern) const { return matches(pattern, letters_); }
  [[nodiscard]] bool is(const std::vector<std::string>& names, std::string_view pattern) const {
    return contains_name(names, call_.name) && takes(pattern);
  }
  std::string at(std::size_t i) { return scalars_.value(call_.arguments.at(i), row_).sql; }
  std::string wall(std::size_t i) {
    return letters_[i] == 'z' ? scalars_.to_wall_time(at(i)) : cast(at(i), {TypeId::Timestamp});
  }

  std::string constant(std::size_t i) {
    const auto text = scalars_.value(call_.arguments.at(i), row_).constant;
    if (!text) throw unsupported_call(call_, "its text must be a constant");
    return *text;
  }

  std::string unit() {
    std::string name = lower(constant(0));
    if (name.ends_with('s') && kCounts.contains(name.substr(0, name.size() - 1))) name.pop_back();
    return name;
  }

  [[nodiscard]] Unsupported refusal(const std::string& what) const {
    Unsupported problem = unsupported_call(call_);
    problem.construct = fmt::format("`{}` {}", call_.name, what);
    return problem;
  }

  std::optional<std::string> part(const std::string& name, std::size_t i) {
    if (kEpochs.contains(name)) return scalars_.fill(kEpochs.at(name), {cast(at(i), {TypeId::TimestampTz})});
    if (kParts.contains(name)) return scalars_.fill(kParts.at(name), {wall(i)});
    if (i == 0) return std::nullopt;
    throw refusal(fmt::format("of '{}'", name));
  }

  std::string truncate(const std::string& name) {
    const bool keeps_offset = name == "minute" || name == "second";
    if (!keeps_offset && !contains_name({"year", "quarter", "month", "week", "day", "hour"}, name))
      throw refusal(fmt::format("to '{}'", name));
    std::string cut = cast(fmt::format("date_trunc('{}', {})", name, wall(1)), {TypeId::Timestamp});
    if (letters_[1] != 'z') return cut;
    if (!keeps_offset || scalars_.is_utc()) return scalars_.to_instant(cut);
    return fmt::format("timestamp_micros(unix_micros({}) - timestampdiff(MICROSECOND, {}, {}))", at(1), cut, wall(1));
  }

  std::string difference(const std::string& name) {
    if (!kCounts.contains(name)) throw refusal(fmt::format("in '{}'", name));
    if (letters_[1] == 'z' && !scalars_.is_utc()) throw refusal("of TIMESTAMPTZ outside UTC");
    const std::string start = scalars_.fill(kCounts.at(name), {wall(1)});
    return fmt::format("CAST({} AS BIGINT) - {}", scalars_.fill(kCounts.at(name), {wall(2)}), start);
  }

  std::string format() {
    const std::string written = constant(1);
    std::string pattern;
    for (std::size_t i = 0; i < written.size(); ++i) {
      if (written[i] == '%' && kFormats.contains(written[i + 1])) {
        ++i;
        // Brackets keep two fields of one letter apart.
        pattern += fmt::format("[{}]", kFormats.at(written[i]));
      } else if (std::string_view(" -/:._T").find(written[i]) != std::string_view::npos) {
        pattern += written[i] == 'T' ? "'T'" : std::string(1, written[i]);
      } else {
        throw refusal(fmt::format("with `{}` in its format", written.substr(i, written[i] == '%' ? 2 : 1)));
      }
    }
    return scalars_.fill(
        "IF(year($0) NOT BETWEEN 1 AND 9999, raise_error('only years 1 to 9999 can be formatted on Spark'), "
        "date_format($0, $1))",
        {wall(0), literal(pattern)});
  }

  /// Months, days and microseconds, each empty for none.
  std::vector<std::string> interval(const Expression& expression) {
    if (const auto folded = scalars_.fold(expression)) {
      auto parts = split(folded->constant.value_or("0 0 NULL"), ' ');
      std::ranges::replace(parts, "0", "");
      return parts;
    }
    if (expression.form != Form::Function || !kIntervals.contains(expression.name))
      throw refusal("with an INTERVAL that is computed");
    const auto [place, size] = kIntervals.at(expression.name);
    std::vector<std::string> parts(3);
    parts[place] = fmt::format("CAST({} AS BIGINT) * {}", scalars_.value(expression.arguments.at(0), row_).sql, size);
    return parts;
  }

  std::string shift(std::size_t time, const std::string& sign) {
    const auto parts = interval(call_.arguments.at(1 - time));
    if (letters_[time] == 'z' && !scalars_.is_utc() && !(parts[0] + parts[1]).empty())
      throw refusal("of a TIMESTAMPTZ and days or months outside UTC");
    std::string moved = cast(at(time), {TypeId::TimestampTz});
    if (!parts[0].empty()) moved = fmt::format("timestampadd(MONTH, {}({}), {})", sign, parts[0], moved);
    if (!parts[1].empty()) moved = fmt::format("timestampadd(DAY, {}({}), {})", sign, parts[1], moved);
    if (!parts[2].empty()) moved = fmt::format("timestamp_micros(unix_micros({}) {} ({}))", moved, sign, parts[2]);
    return moved;
  }

  std::optional<std::string> arithmetic(const std::string& sign) {
    if (takes("dtz v")) return shift(0, sign);
    if (takes("v dtz")) return shift(1, sign);
    if (takes("d i")) return scalars_.fill(sign == "+" ? "date_add($0, $1)" : "date_sub($0, $1)", {at(0), at(1)});
    if (takes("i d")) return scalars_.fill("date_add($1, $0)", {at(0), at(1)});
    if (takes("d d")) return scalars_.fill("datediff($0, $1)", {at(0), at(1)});
    return std::nullopt;
  }

  Scalars& scalars_;
  const Expression& call_;
  const Values& row_;
  std::string letters_;
};

}  // namespace

std::optional<std::string> translate_time_function(Scalars& scalars, const Expression& call, const Values& row) {
  return TimeCall(scalars, call, row).translate();
}

}  // namespace hw::engines::spark
