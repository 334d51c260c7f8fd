#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connect/change_log/pgoutput.hpp"
#include "connect/databases/session.hpp"

namespace hw::connect::change_log {

/// What a copy of a table was made from. The log shows only changes to rows, so whatever else could have altered a
/// value is remembered here.
struct Mark {
  /// The copy holds every transaction whose commit starts before this, and no other.
  Lsn position = 0;
  /// Short hashes. A copy holds for as long as none of them is lost.
  std::set<std::string> facts;
  /// Both change when ALTER TABLE rewrites the rows, but only the first for TRUNCATE and VACUUM FULL.
  std::string storage;
  std::string definition;
  std::int64_t last_attribute = 0;

  bool operator==(const Mark&) const = default;
};

std::string to_text(const Mark& mark);
std::optional<Mark> parse_mark(const std::string& text);
/// For `Mark::facts`.
std::string fact(const std::string& statement);

/// A source's table, as the server's catalog has it.
struct LoggedTable {
  struct Attribute {
    std::int64_t number = 0;
    Oid type = 0;
    /// The rows that are older than it have a value that no row holds.
    bool has_implied_value = false;
    std::string fact;
  };

  databases::Selection selection;
  Oid oid = 0;
  /// Itself and its partitions, each with its name in the server's SQL.
  std::map<Oid, std::string> relations;
  std::set<std::string> leaves;  ///< those that hold rows
  std::map<Oid, std::string> partition_facts;
  std::map<std::string, Attribute> attributes;  ///< all of its columns, whether or not they are selected
  /// Positions in `selection.columns` that tell one row from another: its key, or else all of them.
  std::vector<std::size_t> identity;
  bool has_key = false;
  Mark mark;  ///< without a position

  [[nodiscard]] const std::string& name_of(std::size_t column) const { return selection.columns[column].column.name; }
  [[nodiscard]] bool is_partitioned() const { return !leaves.contains(relations.at(oid)); }
};

/// Throws a Failure, with the fix, for a table whose changes the log would not show.
LoggedTable inspect_table(databases::Session& session, const ReadRequest& request);

/// Why the log alone cannot bring a copy that was made under `earlier` up to date. Nothing where it can.
std::optional<std::string> why_copy_again(databases::Session& session, const LoggedTable& table, const Mark& earlier);

}  // namespace hw::connect::change_log
