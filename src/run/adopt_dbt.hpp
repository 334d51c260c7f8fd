#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "dbt/import/import.hpp"

namespace hw::run {

struct AdoptedTable {
  RelationName name;
  std::int64_t rows = 0;
};

/// Copies the rows of `imported.kept` from dbt's DuckDB file into the new lake of the project at `root`, all in one
/// commit. Adds a remark for each table that the file does not have. The file is only read.
std::vector<AdoptedTable> adopt_dbt_tables(const std::filesystem::path& root, const std::filesystem::path& database,
                                           dbt::ImportedProject& imported);

}  // namespace hw::run
