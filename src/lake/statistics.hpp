#pragma once

#include "lake/lake.hpp"

/// Where a file in which a column is all NULL comes before one with values in the same commit, DuckLake leaves the
/// table without bounds for that column. The next commit takes that for no values, and stores its own bounds as the
/// whole table's, so that queries skip rows. A column with no statistics at all stays without, and is read rightly.
namespace hw::lake {

/// Prevents that. It comes before each transaction.
void drop_unbounded_statistics(Lake& lake);

/// Repairs a lake in which it has happened. It reads the statistics of every file.
void drop_narrow_statistics(Lake& lake);

}  // namespace hw::lake
