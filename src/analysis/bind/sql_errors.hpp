#pragma once

#include <string>
#include <vector>

#include "analysis/compile/mapped_sql.hpp"
#include "duck/error.hpp"

namespace hw::analysis {

/// What DuckDB said while binding `statement`, in the user's terms and at its place. `relations` are the names to
/// suggest from.
Diagnostic explain_sql_error(const duck::SqlError& error, const MappedSql& statement,
                             const std::vector<std::string>& relations);

Diagnostic unknown_table(const std::string& name, const Span& span, const std::vector<std::string>& relations);
Diagnostic unknown_column(const std::string& name, const std::string& owner, const Span& span,
                          const std::vector<std::string>& columns);

bool is_missing_table(const duck::SqlError& error);
/// The name, where the error is for a column that does not exist.
std::optional<std::string> missing_column(const duck::SqlError& error);

}  // namespace hw::analysis
