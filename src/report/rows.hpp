#pragma once

#include <string>

#include "duck/database.hpp"

namespace hw::report {

/// Runs a query and prints its rows to stdout as "table", "csv" or "json". The last two hold no more than a few
/// rows at a time. The rows are the user's own data, and are not redacted.
void print_rows(duck::Connection& connection, const duck::Sql& query, const std::string& format);

}  // namespace hw::report
