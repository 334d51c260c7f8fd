#pragma once

#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// A column of a stored table once `@renamed_column` is applied.
struct RenamedStored {
  Column column;
  /// The stored columns that hold its values. There are several where it was added under its new name first.
  Columns from;
};

/// A rename is due while the table has the old name, unless it has the new one too and is to keep both: `wanted`.
std::vector<RenamedStored> after_renames(const Columns& stored, const std::vector<project::RenamedColumn>& renames,
                                         const Columns& wanted);

/// Gives the table those columns, in the open transaction.
void rename_columns(Lake& lake, const StoredTable& table, const std::vector<RenamedStored>& columns);

}  // namespace hw::lake
