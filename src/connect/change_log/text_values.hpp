#pragma once

#include "connect/change_log/server.hpp"

namespace hw::connect::change_log {

/// `rows` has some of the table's columns, under their names and as the log prints them. Gives it with those as a read
/// of the table would have them, all nullable. The server parses the types that DuckDB could read otherwise.
duck::Sql parse_values(Server& server, const LoggedTable& table, const ReadRequest& request, duck::Connection& duck,
                       const duck::Sql& rows, const std::vector<std::size_t>& columns);

}  // namespace hw::connect::change_log
