#include "base/moment.hpp"

#include <gtest/gtest.h>

namespace hw {
namespace {

TEST(Moment, RewritesOnlyWhatDuckDbWouldNotRead) {
  const std::pair<const char*, const char*> cases[] = {
      {"2026-01-31 08:00:00 +0200", "2026-01-31 08:00:00+02:00"},
      {"2026-01-31T08:00-05", "2026-01-31 08:00:00-05:00"},
      {"2026-01-31 08:00 UTC", "2026-01-31 08:00:00+00:00"},
      {"2026-01-31, 08:00:00,50", "2026-01-31 08:00:00.5"},
      {"9:05 PM", "21:05:00"},
      {"2026-01-31T08:00:00Z", "2026-01-31T08:00:00Z"},
      {"2026-01-31 08:00", "2026-01-31 08:00"},
      {"2026-02-30 08:00 +02", "2026-02-30 08:00 +02"},
      {"infinity", "infinity"},
  };
  for (const auto& [written, plain] : cases) EXPECT_EQ(plain_time(written), plain);
}

}  // namespace
}  // namespace hw
