#pragma once

#include <vector>

#include "run/context.hpp"
#include "run/events.hpp"
#include "run/unit_tests.hpp"

namespace hw::run {

/// Builds the selected nodes that are stale. `options` is how the context's analysis was made, for making it again
/// once a model's columns are discovered. When interrupted, it reports what was committed and then throws.
RunReport build(Context& context, lake::Lake& lake, const analysis::AnalysisOptions& options,
                const std::vector<UnitTest>& unit_tests, const Observer& observer);

}  // namespace hw::run
