#pragma once

#include <optional>
#include <string>

#include "lake/files/folder.hpp"
#include "lake/lake.hpp"

/// A lake's identity is in its catalog, and its data folder carries a mark with the same one. The mark also names the
/// last commit, which shows when an older catalog has been put in place of a newer.
namespace hw::lake {

/// DuckLake makes it with the catalog, so every lake has one.
std::string read_lake_id(Lake& lake);

/// Throws a Failure where a lake that has no catalog would start in a folder that holds a lake's files.
void refuse_used_folder(DataFolder& folder, const std::string& catalog, const Span& span);

/// Throws a Failure where the data folder is not the one that holds the catalog's files. Gives the lake's mark.
std::optional<std::string> check_data_folder(Lake& lake, const Span& span);

/// For the writer. Marks the folder where `mark` is absent or out of date.
Claim claim_data_folder(Lake& lake, const std::optional<std::string>& mark);

void write_mark(DataFolder& folder, const Claim& claim, SnapshotId snapshot, const std::string& commit_id);

/// Records that the catalog has gone back in time, so that sinks may hold rows that it knows nothing of.
void record_rewind(Lake& lake);
/// When it last did.
std::optional<Instant> last_rewind(const Lake& lake, duck::Connection& duck);

}  // namespace hw::lake
