#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// Every write of a table, under its earlier names too, oldest first.
std::vector<WriteRecord> read_writes(Lake& lake, const RelationName& name);

/// The same for every table that the lake holds, by `RelationName::key()`.
std::map<std::string, std::vector<WriteRecord>> read_all_writes(Lake& lake);

/// Of one table's writes, those whose rows it holds now: none before the last replacement, and none that a rollback
/// undid. Oldest first.
std::vector<WriteRecord> writes_in_effect(const std::vector<WriteRecord>& writes);

struct SchemaVersion {
  int version = 0;
  /// The latest write with this schema.
  std::optional<SnapshotId> snapshot;
  std::string run_id;
  Instant captured_at;
  Columns columns;
};

/// Newest first. A new version starts where names, types or order change.
std::vector<SchemaVersion> schema_versions(const std::vector<WriteRecord>& writes);

struct TestResult {
  std::string name;
  std::string status;  ///< "passed", "failed", "warned" or "skipped"
  std::int64_t failures = 0;
};

/// One row of `_headwater.results`: how one node fared in one run.
struct ResultRecord {
  RelationName name;
  std::string run_id;
  Instant finished_at;
  std::string status;  ///< "built" or "failed"
  std::optional<std::int64_t> rows;
  double seconds = 0;
  std::vector<TestResult> tests;
  std::optional<std::string> error;
};

/// Newest first, at most `limit`.
std::vector<ResultRecord> read_results(Lake& lake, const RelationName& name, int limit);
/// The newest of each node.
std::vector<ResultRecord> read_latest_results(Lake& lake);

}  // namespace hw::lake
