#pragma once

#include <filesystem>
#include <string>

#include "connect/files/destination.hpp"
#include "duck/database.hpp"

namespace hw::connect::files {

/// `rows` in the types that Parquet holds exactly. Running it fails on a value that would change even so.
/// Throws a Failure for a column that has no such type. Updates `columns`.
duck::Sql storable_rows(const duck::Sql& rows, Columns& columns);

/// Writes `rows`, which `storable_rows` gave, to one file on this machine. Fails where the format would change a value.
/// `row_count` is that of the whole delivery: a large one is written in no particular order.
void encode(duck::Connection& duck, const duck::Sql& rows, const Columns& columns, const Destination& destination,
            const std::filesystem::path& file, std::int64_t row_count);

}  // namespace hw::connect::files
