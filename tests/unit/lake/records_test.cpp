#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "lake/bookkeeping_table.hpp"
#include "lake/history.hpp"
#include "lake/sink_record.hpp"
#include "lake/snapshot_log.hpp"

namespace hw::lake {
namespace {

using testing::ElementsAre;
using Keys = std::vector<std::string>;

WriteRecord write_of(std::int64_t sequence, const char* operation, std::optional<std::int64_t> restored = {}) {
  return {.sequence = sequence, .operation = operation, .restored_sequence = restored};
}

std::vector<std::int64_t> in_effect(const std::vector<WriteRecord>& writes) {
  std::vector<std::int64_t> sequences;
  for (const auto& write : writes_in_effect(writes)) sequences.push_back(write.sequence);
  return sequences;
}

TEST(History, ReplacingAndRollingBackUndoWrites) {
  std::vector<WriteRecord> writes{write_of(1, "replace"), write_of(2, "update"), write_of(3, "replace"),
                                  write_of(4, "update")};
  EXPECT_THAT(in_effect(writes), ElementsAre(3, 4));
  writes.push_back(write_of(5, "rollback", 2));
  writes.push_back(write_of(6, "update"));
  EXPECT_THAT(in_effect(writes), ElementsAre(1, 2, 6));
  writes.push_back(write_of(7, "rollback", 4));
  EXPECT_THAT(in_effect(writes), ElementsAre(3, 4));
}

TEST(History, AWriteWhoseSnapshotExpiredIsPlacedInALaterOneWithItsRows) {
  const SnapshotLog log{.all = {4, 9}, .by_commit_id = {{"c", 9}}};
  std::vector<WriteRecord> writes{{.commit_id = "a", .base_snapshot = 0},
                                  {.commit_id = "b", .base_snapshot = 2},
                                  {.commit_id = "c", .base_snapshot = 8}};
  log.place(writes);
  EXPECT_EQ(writes[0].snapshot, std::nullopt);
  EXPECT_EQ(writes[1].snapshot, 4);
  EXPECT_EQ(writes[2].snapshot, 9);
}

TEST(Bookkeeping, ARowThatTheCatalogWouldGarbleGoesToAFile) {
  const std::pair<const char*, bool> cases[] = {
      {R"x({"error": "it's \"a\"\n\\ {b}", "n": 1, "l": [{"type": "DECIMAL(18,2)[]", "name": "größe"}]})x", true},
      {R"({"error": "in {DATA_PATH}"})", false},
      {R"({"error": "a\u0000b"})", false},
      {R"({"l": [{"name": "it's"}]})", false},
      {R"({"l": ["a\\"]})", false},
      {R"({"l": [{"name": "a}"}]})", false},
  };
  for (const auto& [row, expected] : cases) EXPECT_EQ(survives_in_catalog(nlohmann::json::parse(row)), expected) << row;
}

std::string key_at(int second, const char* lake = "lake") {
  return new_delivery_key(lake, "sink", "", Instant(Duration(second)));
}

TEST(SinkRecord, OnlyThisLakesForgottenAppendsSinceTheLastSettledOneRaiseDoubt) {
  const std::string settled = key_at(10);
  const std::string next = key_at(30);
  SinkRecord record{.keys = {settled, next}, .last_settled = settled};
  EXPECT_FALSE(reason_to_doubt(next, record, std::nullopt));
  EXPECT_FALSE(reason_to_doubt(next, record, Keys{settled, key_at(5), key_at(20, "another lake"), "", "0"}));
  EXPECT_TRUE(reason_to_doubt(next, record, Keys{settled, key_at(20)}));
  EXPECT_TRUE(reason_to_doubt(next, record, Keys{new_delivery_key("lake", "sink", settled, Instant())}));
  EXPECT_FALSE(reason_to_doubt(next, record, Keys{next, key_at(40)}));
  record.is_confirmed = true;
  EXPECT_FALSE(reason_to_doubt(next, record, Keys{settled, key_at(20)}));
}

TEST(SinkRecord, AfterARewindTheSinkMustVouchUntilADeliveryIsSettled) {
  const std::string next = key_at(30);
  SinkRecord record{.last_settled = key_at(10), .rewound_at = Instant(Duration(20))};
  record.keys = {record.last_settled, next};
  EXPECT_TRUE(reason_to_doubt(next, record, std::nullopt));
  EXPECT_TRUE(reason_to_doubt(next, record, Keys{}));
  EXPECT_FALSE(reason_to_doubt(next, record, Keys{record.last_settled}));
  record.last_settled = key_at(25);
  EXPECT_FALSE(reason_to_doubt(next, record, std::nullopt));
}

}  // namespace
}  // namespace hw::lake
