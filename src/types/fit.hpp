#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "types/assignment.hpp"

namespace hw {

namespace misfit {

/// The destination has a column that the query lacks.
struct Missing {
  Column to;
};
/// The query has a column that the destination lacks.
struct Extra {
  Column from;
};
/// The mode in force does not allow the conversion.
struct Refused {
  Column from;
  Column to;
  std::optional<CastMode> weakest;  ///< nothing where no mode does
};
/// The user's own cast gives a type that is not strictly assignable.
struct OwnCast {
  Column from;
  Column to;
};
/// A column that may be NULL needs a cast into a NOT NULL column.
struct Nullable {
  Column from;
  Column to;
};

}  // namespace misfit

using Misfit = std::variant<misfit::Missing, misfit::Extra, misfit::Refused, misfit::OwnCast, misfit::Nullable>;
using Misfits = std::vector<Misfit>;  ///< never empty

/// Decides how a query's columns are written to any destination, or gives every reason why they cannot be.
/// `own_casts` names the columns whose outermost operation is a cast that the user wrote.
std::variant<Assignments, Misfits> fit_columns(const Columns& query, const Columns& destination, CastMode mode,
                                               const std::vector<std::string>& own_casts = {});

}  // namespace hw
