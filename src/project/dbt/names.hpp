#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/mapped_text.hpp"
#include "base/names.hpp"
#include "duck/sql.hpp"
#include "project/dbt/helper.hpp"

namespace hw::project::dbt {

RelationName relation_of(const Json& name);

/// Rendered SQL names a table as dbt does, with its database, since a macro may put that name in a value. This turns
/// such names into the lake's.
class TableNames {
 public:
  TableNames() = default;
  /// From the helper's account of a project.
  explicit TableNames(const Json& project);

  [[nodiscard]] MappedText in_lake(const MappedText& text) const;
  [[nodiscard]] duck::Sql in_lake(const Json& text) const;
  /// `parts` are a database, a schema and a table.
  [[nodiscard]] RelationName find(const std::vector<std::string>& parts) const;

  struct Referred {
    std::string text;  ///< what it renders as
    RelationName name;
  };
  /// By "ref NAME" or "source NAME TABLE", from the project's own files.
  std::unordered_map<std::string, Referred> references;

 private:
  std::vector<std::string> databases_;
  std::vector<std::string> schemas_;
  std::unordered_map<std::string, RelationName> moved_;  ///< those whose schema or name differs in the lake
};

}  // namespace hw::project::dbt
