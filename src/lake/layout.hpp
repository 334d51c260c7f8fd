#pragma once

#include "lake/state.hpp"
#include "project/strategy.hpp"

namespace hw::lake {

/// Of the strategy that last wrote it. A table's where Headwater never did.
const project::strategy::Traits& traits_of(const StoredTable& table);

/// `valid_from`, `valid_to` and `is_current`.
const Columns& scd2_columns();

RelationName current_view_name(const RelationName& table);

}  // namespace hw::lake
