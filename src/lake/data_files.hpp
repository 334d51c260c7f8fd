#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/lake.hpp"

/// The lake's Parquet files, for a program that reads or writes them without DuckLake.
namespace hw::lake {

/// The files of a table at a snapshot, if reading `columns` from them by name gives exactly its rows. Nothing where
/// rows are deleted or inlined, a column was renamed, added or retyped, or the name is a view's.
std::optional<std::vector<std::string>> plain_files(duck::Connection& connection, const Lake& lake,
                                                    const RelationName& name, SnapshotId snapshot,
                                                    const Columns& columns);

/// A folder that does not exist yet, for files that `add_files` will give to this table.
std::string new_file_folder(const Lake& lake, const RelationName& name);

/// Makes files part of a table that has no partition keys, in the open transaction. Gives the number of their rows.
std::int64_t add_files(Lake& lake, const RelationName& name, const std::vector<std::string>& files);

}  // namespace hw::lake
