#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/mapped_text.hpp"
#include "dbt/manifest.hpp"
#include "duck/syntax.hpp"

namespace hw::dbt {

/// A node's compiled SQL as DuckDB's parser reads it. Offsets count in `sql.text()`.
struct ModelSql {
  MappedText sql;
  duck::syntax::QueryPtr query;  ///< null where it could not be read
  std::string why_unread;
  /// `sql` is sqlglot's, so it has no places in the compiled SQL.
  bool translated = false;
};

/// One for each node. Only the `wanted` ones are read, and tests never go through sqlglot.
std::vector<ModelSql> parse_models(duck::Connection& connection, const Manifest& manifest,
                                   const std::vector<bool>& wanted, Diagnostics& diagnostics);

/// A table's name in a model's SQL, and the node that it stands for.
struct Reference {
  std::size_t node = 0;
  std::size_t offset = 0;
  std::size_t length = 0;
};

/// Joins the names in SQL to nodes.
class TableNames {
 public:
  explicit TableNames(const Manifest& manifest);

  /// The dependency of `reader`, or else `reader` itself, whose whole name is at `offset`. Otherwise, why there is
  /// none.
  [[nodiscard]] std::variant<Reference, std::string> find(std::size_t reader, const std::vector<duck::Token>& tokens,
                                                          std::size_t offset) const;

 private:
  const Manifest& manifest_;
  std::vector<std::vector<std::vector<std::string>>> keys_;  ///< each node's names, as parts
};

/// Adds the dependencies that dbt does not know of: a node whose whole name a model spells out, and for a source, the
/// seed or model that builds its table.
void add_unlisted_dependencies(Manifest& manifest);

/// Nodes by depth: each depends only on those of earlier levels. Any that are in a cycle come last.
std::vector<std::vector<std::size_t>> levels_of(const Manifest& manifest);

}  // namespace hw::dbt
