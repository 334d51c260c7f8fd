#pragma once

#include "duck/plan.hpp"
#include "lineage/plan/value.hpp"

namespace hw::lineage::walk {

namespace plan = duck::plan;

Value evaluate(const plan::Expression& expression, const Rows& input);
Values evaluate(const plan::Expressions& expressions, const Rows& input);

/// `has_rows` says that no group is empty.
Value evaluate_aggregate(const plan::Expression& aggregate, const Rows& input, bool has_rows);

/// Marks the columns that cannot be NULL in a row where `condition` is true.
void assume(const plan::Expression& condition, Values& columns);

}  // namespace hw::lineage::walk
