#pragma once

#include <string>
#include <string_view>

#include "duck/error.hpp"
#include "types/type.hpp"

namespace hw::connect::databases {

/// The database's own words, without the statement that DuckDB's extensions put before them. That may hold rows.
std::string without_statement(std::string_view message);

/// Whether the same work may succeed a little later: a lost connection, a deadlock, a busy server or file.
bool is_transient(std::string_view message);

/// Throws what a database's failure means for a run: a TransientFailure, or else a Failure.
[[noreturn]] void throw_classified(const duck::QueryFailure& failure, std::string_view connector);

/// Throws a Failure that says that the database has no type for this column.
[[noreturn]] void throw_unsupported(const Column& column, std::string_view connector);

}  // namespace hw::connect::databases
