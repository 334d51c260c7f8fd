#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lake/upkeep/compaction.hpp"
#include "lake/upkeep/vacuum.hpp"

namespace hw::lake {
namespace {

using std::chrono::days;
using std::chrono::minutes;

constexpr CompactionLimits kLimits{4, 1000};

/// One of 100 rows from each of `count` commits.
std::vector<FileFacts> small_files(int count, std::int64_t deleted = 0) {
  std::vector<FileFacts> files;
  files.reserve(count);
  for (int i = 0; i < count; ++i) files.push_back({"", i, 10, 100, deleted});
  return files;
}

std::vector<FileFacts> beside_a_large_file(std::vector<FileFacts> files, std::int64_t deleted) {
  files.push_back({"", 99, 5000, 100, deleted});
  return files;
}

TEST(Compaction, WaitsForSmallFilesFromEnoughCommitsInOneGroup) {
  EXPECT_FALSE(plan_compaction(beside_a_large_file(small_files(3), 0), kLimits));
  auto files = small_files(4);
  EXPECT_EQ(plan_compaction(files, kLimits).value().rewrite_from, std::nullopt);
  files[0].group = "another partition";
  EXPECT_FALSE(plan_compaction(files, kLimits));
  files[0] = files[1];
  EXPECT_FALSE(plan_compaction(files, kLimits));
}

TEST(Compaction, RewritesSmallFilesAndSparesALargeOneThatIsMostlyLive) {
  const double share =
      plan_compaction(beside_a_large_file(small_files(4, 20), 10), kLimits).value().rewrite_from.value();
  EXPECT_GT(share, 0.1);
  EXPECT_LE(share, 0.2);
  EXPECT_LE(plan_compaction(beside_a_large_file(small_files(4, 20), 60), kLimits).value().rewrite_from.value(), 0.2);
}

TEST(Compaction, RewritesALargeFileOnlyOnceItHoldsUpManySmallOnes) {
  EXPECT_FALSE(plan_compaction(beside_a_large_file(small_files(15, 1), 10), kLimits));
  EXPECT_LE(plan_compaction(beside_a_large_file(small_files(16, 1), 10), kLimits).value().rewrite_from.value(), 0.01);
}

TEST(Expiry, SparesTheLatestSnapshotAndOneThatWasTheLatestJustNow) {
  const Instant time{days(100)};
  const std::vector<TimedSnapshot> snapshots{
      {1, time - days(30)}, {2, time - days(20)}, {3, time - minutes(10)}, {4, time - minutes(1)}};
  EXPECT_THAT(old_snapshots(snapshots, time, days(7)), testing::ElementsAre(1));
  EXPECT_THAT(old_snapshots(snapshots, time, minutes(5)), testing::ElementsAre(1, 2));
  EXPECT_THAT(old_snapshots(snapshots, time, Duration()), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(old_snapshots(snapshots, time + days(99), days(7)), testing::ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace hw::lake
