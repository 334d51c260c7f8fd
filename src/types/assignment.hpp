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
  /// The query has just the destination's columns, and this one in the same place.
  bool in_place = false;
  /// False where the value never passes through Parquet, as in a view, so that Parquet's limits do not bind it.
  bool stored = true;
};

/// In the destination's order.
using Assignments = std::vector<Assignment>;

}  // namespace hw
