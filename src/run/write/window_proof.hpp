#pragma once

#include "duck/typed_plan.hpp"
#include "project/settings.hpp"
#include "project/strategy.hpp"

namespace hw::run {

/// Stand-ins for `$partition_start` and `$partition_end`. They stay in a plan, since whatever evaluates one fails.
project::Variables window_markers();

/// Whether a query gives each window the same rows when its variables span that window's neighbours too. `plan` was
/// bound with `window_markers`. Its output `column` is stored as `stored`, and must not be volatile, nor may its rows.
/// It holds for the windows that `lake::regular_windows` finds.
bool proves_windows_apart(const duck::typed::Operator& plan, const duck::typed::Expression& column, const Type& stored,
                          project::strategy::Grain grain);

}  // namespace hw::run
