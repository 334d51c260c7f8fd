#pragma once

#include <string>
#include <vector>

#include "lake/journal.hpp"

namespace hw::lake {

inline constexpr const char* kErasuresName = "erasures";

/// Throws a Failure where the table has no such column, or a value is not exactly one of its type.
Erasure make_erasure(Lake& lake, const StoredTable& table, const std::string& column,
                     const std::vector<std::string>& values);

/// In the open transaction. Where it is `lifted`, the values may be loaded again.
void record_erasure(Lake& lake, const Erasure& erasure, const std::string& run_id, bool lifted = false);

/// Those that are not lifted. Their table must exist.
std::vector<Erasure> read_erasures(Lake& lake);

/// Whether `column` holds one of the values, whatever its type is now. Never NULL.
duck::Sql is_erased(const Erasure& erasure, const Column& column);

}  // namespace hw::lake
