#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "duck/macro_expansion.hpp"
#include "lake/journal.hpp"

namespace hw::run {

/// Another target's lake, read-only at one snapshot, standing in for tables that are not built here.
class Deferral {
 public:
  /// Pins `snapshot`, or else the latest. Throws a Failure where that lake is absent, is the local one, or no longer
  /// has the snapshot.
  Deferral(lake::Lake& local, const project::Project& local_project, const project::Project& other_target,
           std::optional<lake::SnapshotId> snapshot);

  [[nodiscard]] const std::string& target() const { return other_->target(); }
  [[nodiscard]] lake::SnapshotId snapshot() const { return *state_.snapshot; }
  [[nodiscard]] const lake::Lake& lake() const { return *other_; }
  [[nodiscard]] const lake::LakeState& state() const { return state_; }

  /// Chooses the tables to read from there, of those that it has. An scd2 table brings its `_current` view.
  void choose(const std::vector<RelationName>& names);
  /// Null for a table that was not chosen.
  [[nodiscard]] const lake::StoredTable* find(const RelationName& name) const;

  /// Makes `schema.table` mean the chosen tables on the local lake's connections, and any other the local one.
  /// `local_schemas` must exist.
  void redirect(const std::vector<std::string>& local_schemas);
  /// The same for a view's stored SQL, which outlives the connection.
  [[nodiscard]] duck::Redirect redirect_in_view() const;

  /// Copies a table here, with its windows and its source's ledger, for an incremental write to start from.
  void copy_here(const lake::StoredTable& table, lake::Journal& journal, Instant time);

 private:
  lake::Lake& local_;
  std::unique_ptr<lake::Lake> other_;
  lake::LakeState state_;
  std::set<RelationName> chosen_;
};

/// `target`'s lake, at `snapshot` or else its latest.
std::unique_ptr<Deferral> open_deferral(const project::Project& project, lake::Lake& lake, const std::string& target,
                                        std::optional<lake::SnapshotId> snapshot);

/// For commands that only read: what this lake has and is current is read here, and all else from `target`, at the
/// snapshot that the last deferred run pinned. Adds a warning for each table among `read` that is not current here.
std::unique_ptr<Deferral> defer_reads(const project::Project& project, lake::Lake& lake, const lake::LakeState& state,
                                      const std::string& target, const std::vector<RelationName>& read,
                                      Diagnostics& warnings);

std::vector<std::string> schemas_of(const lake::LakeState& state);

}  // namespace hw::run
