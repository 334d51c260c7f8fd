#pragma once

#include "lake/table.hpp"
#include "run/context.hpp"

/// A table that keeps its rows cannot be computed again. Its query is run before and after rows leave its inputs, and
/// the difference says which of the stored rows came from them.
namespace hw::run {

/// What a SQL model's query gives now, in the stored types. Of a partitioned one, in the windows that are built.
lake::StagedRows stage_query(const Context& context, NodeId id, duck::Connection& connection);

/// Removes from `stored`, a temporary copy of the table, the rows that the query gave `before` and no longer does.
/// Where it now gives another row in their place, as an outer join or a sum does, that takes their place.
void apply_difference(const Context& context, NodeId id, duck::Connection& connection, const duck::Sql& stored,
                      const duck::Sql& before);

}  // namespace hw::run
