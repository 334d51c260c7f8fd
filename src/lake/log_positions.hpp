#pragma once

#include <map>
#include <string>

#include "lake/lake.hpp"

/// How far the tables that follow a database's log are known to hold. A write records that for its own rows. That a
/// later part of the log had nothing for a table goes in a table of the catalog's own database, so that it makes
/// neither a snapshot nor a file.
namespace hw::lake {

/// The key of `Fingerprint::inputs` under which a write has its mark.
inline constexpr const char* kLogMark = "(log)";

struct LogPosition {
  std::string connection;
  std::string mark;
};

/// By the hash of the write's own mark and table, so that none speaks for other rows than it saw.
using LogPositions = std::map<std::string, LogPosition>;

std::string position_key(const WriteRecord& write);
/// The latest mark of a table's rows. Empty where it follows no log.
std::string latest_mark(const LogPositions& positions, const WriteRecord& write);

LogPositions read_log_positions(const Lake& lake);
/// Replaces all that is recorded. Needs the lake's lock, and no open transaction.
void write_log_positions(Lake& lake, const LogPositions& positions);

}  // namespace hw::lake
