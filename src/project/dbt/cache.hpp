#pragma once

#include <optional>
#include <string>

#include "project/dbt/helper.hpp"

/// What the helper answered is kept in `.headwater/dbt/`, with the files, folders and variables that it read.
namespace hw::project::dbt {

/// The last answer to `method`, if all that it read is still the same.
std::optional<Json> recall_answer(const Helper& helper, const std::string& method);

/// Asks the helper, and keeps its answer where that can be done.
Json ask_afresh(Helper& helper, const std::string& method);

}  // namespace hw::project::dbt
