#pragma once

#include <string>
#include <vector>

#include "types/casts.hpp"
#include "types/type.hpp"

namespace hw {

/// How one column of a destination is filled from the query's column of the same name.
struct Assignment {
  Column from;
  Column to;
  CastMode mode = CastMode::Strict;
};

/// In the destination's order.
using Assignments = std::vector<Assignment>;

}  // namespace hw
