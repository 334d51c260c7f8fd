#pragma once

#include "lake/write.hpp"

namespace hw::lake {

/// Each works on a table that exists with the request's columns, and is empty unless the request `continues`.
/// Each returns the number of rows that it added or changed.
std::int64_t append_rows(Lake& lake, const WriteRequest& request, const project::strategy::Append& append);
std::int64_t merge_rows(Lake& lake, const WriteRequest& request, const project::strategy::Merge& merge);
std::int64_t track_history(Lake& lake, const WriteRequest& request, const project::strategy::Scd2& scd2);

std::int64_t insert_rows(Lake& lake, const RelationName& table, const duck::Sql& query);

}  // namespace hw::lake
