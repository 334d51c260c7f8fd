#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lake/history.hpp"

namespace hw::lake {

inline constexpr const char* kBookkeepingSchema = "_headwater";

/// Of the tables in that schema. A change that an older Headwater would misread needs a new one, and a migration.
/// A new table or a new nullable column does not, so rows are inserted and read by name.
inline constexpr int kFormat = 1;

/// Nothing where the lake has no bookkeeping.
std::optional<std::int64_t> stored_format(Lake& lake);
void create_bookkeeping(Lake& lake);
/// Those of sinks and sources are created with their first row.
std::vector<std::string> bookkeeping_tables(Lake& lake, SnapshotId snapshot);

/// A snapshot's `extra_info`.
std::string commit_info(const std::string& commit_id, const std::string& run_id);
/// Nothing for another program's snapshot.
std::optional<std::string> commit_id_in(const std::string& extra_info);

struct FailedWindow {
  std::string table_id;
  RelationName name;
  WindowRecord attempt;
};

/// The rows that one commit adds. They are inserted together, because each INSERT costs as much as many rows.
struct Entries {
  std::vector<WriteRecord> writes;
  std::vector<FailedWindow> failed_windows;
  std::map<std::string, WindowCheck> window_checks;  ///< by table id
  std::vector<ResultRecord> results;
  std::map<std::string, std::string> passed_tests;  ///< each one's fingerprint

  [[nodiscard]] bool empty() const;
};

/// In the open transaction.
void insert_entries(Lake& lake, const Entries& entries, const std::string& run_id);

/// `clause` follows `FROM writes`. The records are in order of sequence, and have no `snapshot` yet.
std::vector<WriteRecord> select_writes(Lake& lake, const duck::Sql& clause);
/// The same for the writes that meet `condition`, which may be thousands, with only what says which of them are in
/// effect and which windows they built.
std::vector<WriteRecord> select_write_outlines(Lake& lake, const duck::Sql& condition);
std::vector<FailedWindow> select_failed_windows(Lake& lake);
/// `clause` follows `FROM results`. Newest first.
std::vector<ResultRecord> select_results(Lake& lake, const duck::Sql& clause);
std::map<std::string, std::string> select_passed_tests(Lake& lake);

}  // namespace hw::lake
