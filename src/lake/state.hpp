#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"
#include "connect/source_state.hpp"
#include "duck/sql.hpp"
#include "types/type.hpp"

namespace hw::lake {

using SnapshotId = std::int64_t;

/// A half-open span of time.
struct Window {
  Instant start;
  Instant end;

  auto operator<=>(const Window&) const = default;
};

bool overlap(const Window& a, const Window& b);

/// What a write was made from, part by part, as hex hashes. Equal parts mean that writing again changes nothing.
struct Fingerprint {
  std::string logic;                          ///< of the query alone
  std::string options;                        ///< the strategy, contract and casts
  std::map<std::string, std::string> inputs;  ///< for each relation, the version of what is read from it

  bool operator==(const Fingerprint&) const = default;
};

/// Identifies a table's content. A version changes whenever that content may have.
struct Versions {
  std::string rows;
  std::map<std::string, std::string> columns;  ///< by name in lower case
};

struct InputRecord {
  std::string lake;  ///< the target's name; empty for the default lake
  std::string table;
  std::optional<SnapshotId> snapshot;  ///< nothing where it was written in the same commit
};

/// One row of `_headwater.writes`.
struct WriteRecord {
  std::int64_t sequence = 0;  ///< orders all writes of a lake
  RelationName name;
  std::string table_id;   ///< stays the same when the table is replaced or renamed
  std::string operation;  ///< "replace", "update", "rollback", "rename", "drop", "erase" or "expire"
  std::string strategy;   ///< as an annotation spells it
  std::string layout;     ///< the strategy's options that stored rows depend on
  std::string run_id;
  std::string commit_id;
  std::optional<SnapshotId> snapshot;  ///< the first that shows it; nothing before the commit, or once all have expired
  SnapshotId base_snapshot = 0;        ///< that its transaction started from
  Instant written_at;
  Columns columns;
  /// The columns that the table has had since it was last replaced. In any other, older rows hold NULL.
  std::vector<std::string> founding_columns;
  std::optional<std::int64_t> rows_written;
  std::optional<std::int64_t> rows_total;
  std::optional<Window> window;  ///< one or more whole windows of a partitioned table
  Fingerprint fingerprint;
  Versions versions;
  std::vector<InputRecord> inputs;
  std::optional<RelationName> renamed_from;
  std::optional<std::int64_t> restored_sequence;  ///< of a rollback: the last write that the table holds again
};

/// One attempt at a span of windows.
struct WindowRecord {
  Window window;
  std::int64_t sequence = 0;
  /// When its rows last changed, which a rollback makes later than `sequence`.
  std::int64_t changed = 0;
  Instant at;
  std::optional<std::string> error;
  Fingerprint fingerprint;
};

/// A built window whose rows are no longer what its query gives.
struct LateWindow {
  enum class Cause {
    Changed,   ///< rows of `input` came late, changed or went
    Rebuilt,   ///< a window of `input`, which is partitioned, was rebuilt
    OnlyCopy,  ///< `input` no longer has the old rows that it was computed from
  };

  Window window;
  Cause cause = Cause::Changed;
  std::string input;          ///< empty where it is not known which
  std::int64_t sequence = 0;  ///< of the lake's last write when it was found; a later write of the window repairs it

  bool operator==(const LateWindow&) const = default;
};

/// The last time that a partitioned table's built windows were held against its inputs.
struct WindowCheck {
  std::int64_t sequence = 0;                  ///< of the lake's last write then
  SnapshotId snapshot = 0;                    ///< at which the inputs were read
  std::map<std::string, std::string> inputs;  ///< as in a Fingerprint
  std::vector<LateWindow> late;               ///< all that were not yet repaired, in order
};

struct StoredTable {
  RelationName name;
  bool is_view = false;
  /// As they are now. Empty for a view that no longer binds.
  Columns columns;
  /// Nothing where Headwater never wrote it.
  std::optional<WriteRecord> last;
  connect::SourceState source;
  /// The latest snapshot after `last` in which another program wrote it.
  std::optional<SnapshotId> changed_outside;
  /// Asks the lake whether a committed row meets a condition. Where it cannot be asked, one may.
  std::function<bool(const duck::Sql& condition)> may_have_row = [](const duck::Sql&) { return true; };
};

/// Values that were erased from a column, as digests, so that no later load brings them back.
struct Erasure {
  std::string table_id;
  RelationName table;
  Column column;  ///< as it was then
  std::string salt;
  std::vector<std::string> digests;
};

/// What the lake holds at one moment. Tables are keyed by `RelationName::key()`.
struct LakeState {
  std::optional<SnapshotId> snapshot;
  std::int64_t last_sequence = 0;
  std::map<std::string, StoredTable> tables;
  /// Since each partitioned table was last replaced, oldest first.
  std::map<std::string, std::vector<WindowRecord>> windows;
  /// By `WriteRecord::table_id`.
  std::map<std::string, WindowCheck> window_checks;
  /// For each test, the fingerprint with which it last passed.
  std::map<std::string, std::string> passed_tests;
  std::vector<Erasure> erasures;

  [[nodiscard]] const StoredTable* find(const RelationName& name) const;
};

}  // namespace hw::lake
