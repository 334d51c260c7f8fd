#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "duck/database.hpp"

namespace hw::duck {

struct Plan;

/// A statement as DuckDB's binder sees it. Offsets in the plan and in errors count from the statement's start.
struct Bound {
  /// What a query returns, with repeated names kept. Empty for a statement that writes.
  Columns columns;
  /// Null where DuckDB binds the statement but cannot serialize its plan, as with `read_csv`.
  std::shared_ptr<const Plan> plan;
  std::string why_no_plan;
};

using BindResult = std::variant<Bound, SqlError>;

/// Binds each query against the connection's catalog, all in one round trip, and runs none.
std::vector<BindResult> bind_queries(Connection& connection, const std::vector<Sql>& queries);

/// Binds an INSERT, UPDATE, DELETE or MERGE, and does not run it.
BindResult bind_write(Connection& connection, const Sql& statement);

}  // namespace hw::duck
