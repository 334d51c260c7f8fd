#pragma once

#include <map>
#include <string>
#include <vector>

#include "duck/database.hpp"
#include "project/config_value.hpp"

namespace hw::run {

extern const Code kBadUnitTest;

/// The columns that any of `rows` names, in the order of `columns`.
Columns columns_named(const project::ConfigValue& rows, const Columns& columns);

/// Reports whatever keeps `rows` from being a list of maps from the columns of `relation` to values.
void check_row_shapes(const project::ConfigValue& rows, const Columns& columns, const std::string& relation,
                      Diagnostics& diagnostics);

/// Turns rows written in YAML into SQL, and remembers each value so that all can be checked in a few queries.
class TypedRows {
 public:
  /// A query with `columns`, in which whatever a row leaves out is NULL. With no columns it has only rows to count.
  /// Keys that are not columns are ignored. A value of the wrong shape is reported.
  duck::Sql query(const project::ConfigValue& rows, const Columns& columns, Diagnostics& diagnostics);

  /// How many values have been remembered so far.
  [[nodiscard]] std::size_t size() const { return values_.size(); }

  /// For each value that its type does not hold exactly, by its position among those remembered, the error.
  [[nodiscard]] std::map<std::size_t, Diagnostic> misfits(duck::Connection& connection) const;

 private:
  struct Value {
    std::string text;
    Type type;
    std::string column;
    Span span;
  };

  duck::Sql value(const project::ConfigValue* written, const Type& type, const std::string& column);
  duck::Sql list(const project::ConfigValue& written, const Type& type, const std::string& column);
  duck::Sql map(const project::ConfigValue& written, const Type& type, const std::string& column);
  duck::Sql members(const project::ConfigValue& written, const Type& type, const std::string& column);

  std::vector<Value> values_;
};

}  // namespace hw::run
