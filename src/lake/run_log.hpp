#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// What is known of one run. The log is a table of the catalog's own database and not of the lake, so an entry makes
/// neither a snapshot nor a file.
struct RunEntry {
  std::string run_id;
  /// When it started, in microseconds of the machine's own clock.
  std::int64_t order = 0;
  bool has_ended = false;
  std::string summary;  ///< JSON, with no value of any row
  std::string details;  ///< JSON, which may quote rows; empty where it was not read, or was erased
};

/// Needs the lake's lock, and no open transaction. A run that has ended hides its earlier entry.
void log_runs(Lake& lake, const std::vector<RunEntry>& entries);

/// Newest first, without their details.
std::vector<RunEntry> read_runs(Lake& lake, std::int64_t limit);
/// Newest first, with their details: those that started at that `order` or later.
std::vector<RunEntry> read_runs_since(Lake& lake, std::int64_t order);
std::optional<RunEntry> read_run(Lake& lake, const std::string& run_id);

/// The run that took the lake's lock last. Any other that has not ended was killed.
std::string last_logged_run(Lake& lake);

/// Changes whenever a run starts or ends.
std::string run_log_mark(Lake& lake);

/// Removes the details of every run. Needs the lake's lock, and no open transaction.
void erase_run_details(Lake& lake);

}  // namespace hw::lake
