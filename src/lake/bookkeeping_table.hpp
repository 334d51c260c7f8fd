#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// A table of the `_headwater` schema. Rows are only ever added to one.
struct BookkeepingTable {
  const char* name;
  duck::Pattern columns;  ///< as in CREATE TABLE
};

/// Creates it in the open transaction, unless it exists.
void create_bookkeeping_table(Lake& lake, const BookkeepingTable& table);

/// Adds rows in the open transaction, and creates the table if need be. Each row is a JSON object with all of the
/// columns. A few rows are kept in the catalog, and make no file until many have gathered.
void record_rows(Lake& lake, const BookkeepingTable& table, const std::vector<nlohmann::json>& rows);

/// Whether DuckLake gives this row back as it is from its catalog. It stores a nested value as text that it cannot
/// always parse again, and fills in words such as `{DATA_PATH}` wherever they stand.
bool survives_in_catalog(const nlohmann::json& row);

}  // namespace hw::lake
