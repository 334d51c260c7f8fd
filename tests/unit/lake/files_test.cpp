#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lake/files/names.hpp"

namespace hw::lake {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Its name says 1,000 ms after 1970.
constexpr const char* kEarlyFile = "main/t/ducklake-00000000-03e8-7cca-b716-0e048868b0f5.parquet";

Unlisted sorted_out(const std::vector<std::string>& paths, const std::set<std::string>& listed = {},
                    Duration since = {}) {
  std::vector<FoundFile> found;
  found.reserve(paths.size());
  for (const auto& path : paths) found.push_back({path, 1, Instant(Duration(100))});
  return sort_unlisted(found, listed, {"me", Instant(since)});
}

TEST(FileNames, ALakeWritesOnlyAtItsOwnDepth) {
  const std::pair<const char*, bool> cases[] = {
      {"main/t/ducklake-1.parquet", true},
      {"main/t/ducklake-1-delete.parquet", true},
      {"main/t/year=2026/month=1/ducklake-1.parquet", true},
      {"main/t/ducklake-job-1/part-0.parquet", true},
      {"ducklake-job-1/rows.parquet", true},
      {"prod/main/t/ducklake-1.parquet", false},
      {"prod/main/t/day=1/ducklake-1.parquet", false},
      {"prod/main/t/ducklake-job-1/rows.parquet", false},
      {"prod/ducklake-job-1/rows.parquet", false},
      {"t/ducklake-1.parquet", false},
      {"t/day=1/ducklake-1.parquet", false},
      {"main/t/export.parquet", false},
      {"main/t/ducklake-notes.txt", false},
      {"ducklake-job-1", false},
  };
  for (const auto& [path, expected] : cases) EXPECT_EQ(has_lake_layout(path), expected) << path;
}

TEST(FileNames, AKeyOutlastsAMove) {
  EXPECT_EQ(file_key("/srv/lake/data/main/t/ducklake-1.parquet"), "ducklake-1.parquet");
  EXPECT_EQ(file_key("s3://b/ducklake-job-1/rows.parquet"), file_key("raw/t/ducklake-job-1/rows.parquet"));
  EXPECT_NE(file_key("ducklake-job-1/rows.parquet"), file_key("ducklake-job-2/rows.parquet"));
}

TEST(FileNames, OnlyAUuidOfVersion7HasATime) {
  EXPECT_EQ(time_in_name(kEarlyFile), Instant(Duration(1)));
  EXPECT_EQ(time_in_name("ducklake-00000000-03e8-4cca-b716-0e048868b0f5.parquet"), std::nullopt);
  EXPECT_EQ(time_in_name("ducklake-0000000x-03e8-7cca-b716-0e048868b0f5.parquet"), std::nullopt);
  EXPECT_EQ(time_in_name("ducklake-1.parquet"), std::nullopt);
}

TEST(Unlisted, AnOrphanIsOwnOnlyUnderThisLakesMarkAlone) {
  EXPECT_EQ(sorted_out({mark_path("me"), kEarlyFile}).own.size(), 1U);
  EXPECT_THAT(sorted_out({kEarlyFile}).unproven, ElementsAre(kEarlyFile));
  EXPECT_THAT(sorted_out({mark_path("other"), kEarlyFile}).unproven, ElementsAre(kEarlyFile));
  EXPECT_THAT(sorted_out({mark_path("me"), mark_path("other"), kEarlyFile}).unproven, ElementsAre(kEarlyFile));
}

TEST(Unlisted, AFileFromBeforeTheClaimIsNotOwnEvenIfItWasCopiedSince) {
  const Unlisted unlisted = sorted_out({mark_path("me"), kEarlyFile}, {}, Duration(50));
  EXPECT_THAT(unlisted.own, IsEmpty());
  EXPECT_THAT(unlisted.unproven, ElementsAre(kEarlyFile));
}

TEST(Unlisted, ListedFilesAndInnerLakesAreLeftOut) {
  const Unlisted unlisted = sorted_out(
      {mark_path("me"), kEarlyFile, "a/b/" + mark_path("inner"), "a/b/ducklake-job-1/rows.parquet", "notes.txt"},
      {file_key(kEarlyFile)});
  EXPECT_THAT(unlisted.own, IsEmpty());
  EXPECT_THAT(unlisted.unproven, IsEmpty());
}

}  // namespace
}  // namespace hw::lake
