#pragma once

#include <string>
#include <vector>

#include "types/type.hpp"

namespace hw {

struct SampleType {
  Type type;
  std::vector<std::string> values;  ///< its extremes and awkward values, as text that DuckDB casts to it
};

inline SampleType sample_decimal(int precision, int scale) {
  const std::string largest = std::string(precision - scale, '9') + "." + std::string(scale, '9');
  const std::string least = scale == 0 ? "1" : "0." + std::string(scale - 1, '0') + "1";
  return {decimal_type(precision, scale), {"0", least, largest, "-" + largest}};
}

inline std::vector<SampleType> sample_scalars() {
  const auto of = [](const char* type, std::vector<std::string> values) {
    return SampleType{parse_type(type), std::move(values)};
  };
  std::vector<SampleType> samples{
      of("BOOLEAN", {"false", "true"}),
      of("TINYINT", {"0", "-128", "127"}),
      of("SMALLINT", {"0", "-32768", "32767"}),
      of("INTEGER", {"0", "-2147483648", "2147483647", "16777217"}),
      of("BIGINT", {"0", "-9223372036854775808", "9223372036854775807", "9007199254740993"}),
      of("HUGEINT", {"0", "9007199254740993", std::string(38, '9'), "-170141183460469231731687303715884105728"}),
      of("UTINYINT", {"0", "255"}),
      of("USMALLINT", {"0", "65535"}),
      of("UINTEGER", {"0", "4294967295"}),
      of("UBIGINT", {"0", "18446744073709551615"}),
      of("UHUGEINT", {"0", "18446744073709551617", "340282366920938463463374607431768211455"}),
      of("BIGNUM", {"0", "-" + std::string(50, '9')}),
      of("FLOAT", {"0", "0.1", "3.4028235e38", "1e-45", "nan", "-inf"}),
      of("DOUBLE", {"0", "0.1", "-0.0", "1.7976931348623157e308", "5e-324", "nan", "inf"}),
      of("VARCHAR", {"", "0", "ééé", "four", "it's \"long\" enough"}),
      of("VARCHAR(3)", {"", "ééé"}),
      of("JSON", {"0", "null", R"({"a" : 1.10})"}),
      of("BLOB", {"0123456789abcdef", "", R"(\x00\xFF)"}),
      of("BIT", {"0", "00101"}),
      of("UUID", {"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"}),
      of("ENUM('0', 'it''s')", {"0", "it's"}),
      of("ENUM('z', 'it''s', '0')", {"0", "z"}),
      of("DATE", {"2026-02-28", "5877642-06-25 (BC)", "5881580-07-10", "infinity", "-infinity"}),
      of("TIME", {"00:00:00", "23:59:59.999999", "24:00:00"}),
      of("TIME_NS", {"00:00:00", "23:59:59.999999", "23:59:59.999999999"}),
      of("TIMETZ", {"12:00:00+00", "01:02:03+02", "24:00:00+00", "01:00:00+00:00:01"}),
      of("TIMESTAMP_S", {"1969-12-31 23:59:59", "290309-12-22 (BC)", "294247-01-10", "infinity", "-infinity"}),
      of("TIMESTAMP_MS", {"1969-12-31 23:59:59.999", "290309-12-22 (BC)", "294247-01-10", "infinity", "-infinity"}),
      of("TIMESTAMP", {"1969-12-31 23:59:59.999999", "290309-12-22 (BC)", "294247-01-10", "infinity", "-infinity"}),
      of("TIMESTAMP_NS", {"1969-12-31 23:59:59.999999999", "1677-09-22", "2262-04-11", "infinity", "-infinity"}),
      of("TIMESTAMPTZ", {"1969-12-31 23:59:59.999999+02", "290000-01-01", "infinity"}),
      of("INTERVAL", {"1000 years 40000 days 1193 hours 1.001 seconds", "4294967296 ms", "1 us", "-1 month", "-1 year",
                      "-1 day", "1 day -1 ms"}),
      of("GEOMETRY", {"POINT (1 2)"}),
  };
  for (const auto& [precision, scale] : std::vector<std::pair<int, int>>{{2, 0},
                                                                         {3, 0},
                                                                         {6, 6},
                                                                         {7, 0},
                                                                         {7, 2},
                                                                         {10, 0},
                                                                         {15, 2},
                                                                         {15, 15},
                                                                         {16, 2},
                                                                         {18, 4},
                                                                         {19, 0},
                                                                         {20, 0},
                                                                         {38, 0},
                                                                         {38, 38}}) {
    samples.push_back(sample_decimal(precision, scale));
  }
  return samples;
}

}  // namespace hw
