#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"

namespace hw::duck {

/// What DuckDB says of a statement that failed.
struct SqlError {
  std::string type;  ///< in lower case: "parser", "binder", "catalog", "conversion", "io"
  std::string message;
  std::optional<std::size_t> position;  ///< a byte offset in the statement
  std::string subtype;                  ///< such as "COLUMN_NOT_FOUND" or "MISSING_ENTRY"
  std::string name;                     ///< of what was not found
  std::string entry_type;               ///< of a missing entry: "Table", "Scalar Function"
  std::vector<std::string> candidates;
};

/// Reads an error as a connection reports it, or as `json_serialize_plan` and `json_serialize_sql` return it.
SqlError parse_error(std::string_view text);

class QueryFailure : public Failure {
 public:
  explicit QueryFailure(SqlError error);

  SqlError error;
};

}  // namespace hw::duck
