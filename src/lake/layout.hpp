#pragma once

#include <string>

#include "project/write_options.hpp"

namespace hw::lake {

/// The part of a strategy that stored rows depend on: its kind, key and partitioning. Empty where it keeps no rows.
std::string layout_of(const project::Strategy& strategy);

/// "hourly", "daily", "weekly" or "monthly".
std::string grain_name(project::strategy::Grain grain);

/// `valid_from`, `valid_to` and `is_current`.
const Columns& scd2_columns();

RelationName current_view_name(const RelationName& table);

}  // namespace hw::lake
