#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "duck/bind.hpp"
#include "lineage/facts.hpp"

namespace hw::lineage {

/// What a table in a plan stands for.
struct ScannedTable {
  std::string relation;              ///< its name in the graph
  const Columns* columns = nullptr;  ///< with their nullability
  /// Set for a temporary table. It never shows as a relation: these facts stand in for it.
  const QueryFacts* staged = nullptr;
};

/// Nothing for a table that is not the project's, which makes what is read from it opaque.
using TableLookup = std::function<std::optional<ScannedTable>(std::string_view catalog, std::string_view schema,
                                                              std::string_view table)>;

/// One entry for each of `query.columns`. Without a plan, all are opaque.
QueryFacts resolve_query(const duck::Bound& query, const TableLookup& lookup);

/// Adds what an INSERT, UPDATE, DELETE or MERGE does to `table`, which has one entry for each column that it writes to.
void resolve_write(const duck::Bound& statement, const TableLookup& lookup, QueryFacts& table);

}  // namespace hw::lineage
