#pragma once

#include "duck/sql.hpp"
#include "types/assignment.hpp"

namespace hw::duck {

/// The value to write for one column. Where the rules promise exactness and a value does not fit, evaluating it
/// fails with the column's name and that value.
Sql convert(const Assignment& assignment);

/// `query` with the destination's columns, types and order. Just `query` where nothing needs to change.
Sql convert_query(const Sql& query, const Assignments& assignments);

}  // namespace hw::duck
