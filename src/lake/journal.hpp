#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lake/bookkeeping.hpp"

namespace hw::lake {

/// Its start time and a random part: "20260131T080000-1a2b3c4d".
std::string new_run_id();

/// A LakeState that follows the open transaction, and the bookkeeping rows that its commit will add.
class Journal {
 public:
  /// `lake` is null where writes are only imagined, as in a dry run.
  Journal(Lake* lake, LakeState state, std::string run_id);

  [[nodiscard]] const LakeState& state() const { return state_; }
  [[nodiscard]] const std::string& run_id() const { return run_id_; }
  /// As of the last commit.
  [[nodiscard]] const StoredTable* committed(const RelationName& name) const;
  [[nodiscard]] bool has_passed(const std::string& test, const std::string& fingerprint) const;

  /// Opens a transaction unless one is open.
  void begin();
  /// Creates a schema in it, unless the lake is known to have it.
  void need_schema(const std::string& schema);

  /// The next write of `name`, with what identifies it filled in and all else as the last write left it.
  WriteRecord draft(const RelationName& name, std::string operation, Instant time);
  void add(const WriteRecord& write);
  void add(ResultRecord result) { entries_.results.push_back(std::move(result)); }
  void add_failed_window(const RelationName& name, const Window& window, Instant time, const std::string& error);
  void add_passed_test(const std::string& test, const std::string& fingerprint) {
    entries_.passed_tests[test] = fingerprint;
  }
  /// A check is of what is committed, so it holds from `learn` on, whatever is rolled back. `add` has it stored.
  void learn(const std::string& table_id, const WindowCheck& check) { state_.window_checks[table_id] = check; }
  void add(const std::string& table_id, const WindowCheck& check) { entries_.window_checks[table_id] = check; }
  /// Stands in another lake's table, for planning.
  void assume(const StoredTable& table, std::vector<WindowRecord> windows);

  /// Nothing where nothing changed. After a failure, call `rollback`.
  std::optional<SnapshotId> commit(const std::string& message);
  void rollback() noexcept;

 private:
  struct Saved {
    std::optional<StoredTable> table;
    std::vector<WindowRecord> windows;
  };

  void save(const std::string& key);

  Lake* lake_;
  LakeState state_;
  std::string run_id_;
  Entries entries_;
  std::map<std::string, Saved> undo_;
  std::vector<std::string> schemas_;  ///< made sure of in the open transaction
};

}  // namespace hw::lake
