#include "connect/csv/values.hpp"

#include "base/credentials.hpp"
#include "base/moment.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "fuzz.hpp"

/// Numbers, dates and durations as people write them, and credentials. The second line is a date's format.
void hw::fuzz(const std::string& bytes) {
  const auto lines = split(bytes + "\n%d.%m.%Y", '\n');
  const std::string& text = lines.front();
  for (const char mark : {'.', ','}) {
    const auto number = connect::csv::parse_number(text, mark, std::nullopt);
    if (!number) continue;
    static_cast<void>(number->fits_double());
    const auto again = connect::csv::parse_number(number->str(), '.', std::nullopt);
    require(again ? again->str() == number->str() : number->str().size() > 400, "a number reads back, unless too long");
  }
  for (const auto& moment : {parse_iso_moment(text), parse_moment(text, lines.at(1))}) {
    if (!moment) continue;
    const std::string written = moment->str();
    const auto again = parse_iso_moment(written);
    require(again && again->str() == written, "a moment reads back");
  }
  require(plain_time(plain_time(text)) == plain_time(text), "a plain time stays as it is");
  if (const auto duration = parse_duration(text))
    require(parse_duration(format_duration(*duration)) == duration, "a duration reads back");
  for (const auto& [begin, end] : find_credentials(bytes))
    require(begin <= end && end <= bytes.size(), "a credential lies within its text");
  redact(bytes);
}
