#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diff/version.hpp"

namespace hw::diff {

enum class Change { Added, Removed, Changed, Retyped, Logic };

std::string_view to_string(Change change);

/// A column is Added, Removed, Retyped or changed in Logic. A setting is Added, Removed or Changed.
struct PartChange {
  std::string name;
  Change change = Change::Changed;
  /// A column's type or a setting's value, where there is one to show.
  std::optional<std::string> before;
  std::optional<std::string> after;
};

struct RelationChange {
  std::string name;
  std::string kind;
  Change change = Change::Changed;  ///< or Added or Removed
  std::optional<std::string> renamed_from;
  std::vector<PartChange> columns;
  std::vector<PartChange> settings;
  bool rows_changed = false;
  /// Any column may hold other values, whatever `columns` lists: a seed's data, or a query that cannot be compared.
  bool all_values_changed = false;
  /// False where either side's columns are unknown, so that `columns` is empty.
  bool compared = true;
  /// A name or a type that readers rely on is gone, or an error hides whether one is.
  bool breaking = false;
};

/// What is downstream of a change in one relation.
struct Affected {
  struct Column {
    std::string name;
    /// False where the only path to it goes through something opaque.
    bool certain = true;
  };

  std::string relation;
  /// Those computed from a changed column. The relation's own changes are not repeated here.
  std::vector<Column> values;
  /// Its rows may differ, and so may every column.
  bool rows = false;
  bool rows_certain = true;
  std::vector<std::string> other_columns;  ///< those that only `rows` reaches
  std::vector<std::string> tests;
  std::vector<std::string> sinks;
};

/// A relation that was sound before and is not now.
struct Broken {
  std::string relation;
  std::string reason;
};

/// Each list is in order of name.
struct Changes {
  std::vector<RelationChange> relations;
  std::vector<Affected> affected;
  std::vector<Broken> broken;
  Diagnostics new_errors;
  /// Errors that both sides have, which may hide changes.
  Diagnostics old_errors;

  [[nodiscard]] bool is_breaking() const;
  /// Whether every column could be compared and every effect is proven.
  [[nodiscard]] bool is_complete() const;
};

Changes compare(const Version& before, const Version& after);

/// Follows `changes` through the graph of `after`.
std::vector<Affected> find_affected(const Version& before, const Version& after,
                                    const std::vector<RelationChange>& changes);

}  // namespace hw::diff
