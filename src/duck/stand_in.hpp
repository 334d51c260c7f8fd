#pragma once

#include <optional>
#include <string_view>

#include "duck/database.hpp"

/// A stand-in is a call that binds as an empty table does, and whose plan reads as that table's scan. A real table
/// takes a statement to create, and 25 KB to keep.
namespace hw::duck {

inline constexpr std::string_view kStandIn = "__headwater_table";

/// For the whole database, once.
void define_stand_ins(Connection& connection);

/// What to write after FROM. Nothing where a column's type has parts or a collation, or its name has a line break.
std::optional<Sql> stand_in_for(const RelationName& table, const Columns& columns);

}  // namespace hw::duck
