#pragma once

#include <filesystem>
#include <string>

#include "connect/process/session.hpp"
#include "duck/database.hpp"

namespace hw::connect {

Message columns_message(const Columns& columns);
/// Throws a Failure or a JSON exception where the message is malformed.
Columns parse_columns(const Message& message);

/// As a staged file holds them. Throws a Failure for one that it cannot hold.
Columns staged_columns(const Columns& columns);

/// Writes `rows` to a Parquet file, and gives the protocol's `{"columns", "files"}` for it.
/// Throws a Failure where the file would change a value.
Message stage_rows(duck::Connection& duck, const duck::Sql& rows, const Columns& columns,
                   const std::filesystem::path& file);

struct StagedRows {
  Columns columns;
  duck::Sql rows;
};

/// The inverse, for what `peer` staged. Throws a Failure where the files do not hold the columns that it names.
StagedRows open_staged(duck::Connection& duck, const Message& staged, const std::string& peer);

}  // namespace hw::connect
