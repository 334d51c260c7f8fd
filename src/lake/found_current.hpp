#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lake/lake.hpp"

/// When runs last found tables current. It is a table of the catalog's own database, with one row for each, so that a
/// run which writes nothing makes neither a snapshot nor a file.
namespace hw::lake {

/// By the `sequence` of the table's last write then, so that none speaks for other rows than it saw.
using FoundCurrent = std::map<std::int64_t, Instant>;

FoundCurrent read_found_current(Lake& lake);

/// Replaces all that is recorded. Needs the lake's lock, and no open transaction.
void write_found_current(Lake& lake, const FoundCurrent& found);

}  // namespace hw::lake
