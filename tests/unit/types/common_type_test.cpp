#include "types/common_type.hpp"

#include <gtest/gtest.h>

#include <array>

namespace hw {
namespace {

TEST(CommonType, HoldsTheValuesOfBoth) {
  const std::array<const char*, 3> cases[] = {
      {"INTEGER", "BIGINT", "BIGINT"},
      {"INTEGER", "UINTEGER", "BIGINT"},
      {"BIGINT", "UBIGINT", "DECIMAL(20,0)"},
      {"BIGINT", "DECIMAL(18,2)", "DECIMAL(21,2)"},
      {"DECIMAL(4,1)", "DECIMAL(4,2)", "DECIMAL(5,2)"},
      {"INTEGER", "DOUBLE", "DOUBLE"},
      {"BIGINT", "DOUBLE", ""},
      {"BIGINT", "VARCHAR", ""},
      {"VARCHAR(2)", "VARCHAR", "VARCHAR"},
      {"DATE", "TIMESTAMP", "TIMESTAMP"},
      {"TIMESTAMP", "TIMESTAMPTZ", ""},
      {"STRUCT(a INT, b DATE)[]", "STRUCT(c INT, A BIGINT)[]", "STRUCT(a BIGINT, b DATE, c INTEGER)[]"},
      {"STRUCT(a INT)", "STRUCT(a DATE)", ""},
      {"INTEGER[]", "INTEGER", ""},
  };
  for (const auto& [a, b, expected] : cases) {
    const auto common = common_type(parse_type(a), parse_type(b));
    EXPECT_EQ(common ? to_string(*common) : "", expected) << a << " and " << b;
  }
}

}  // namespace
}  // namespace hw
