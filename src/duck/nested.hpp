#pragma once

#include <functional>

#include "duck/sql.hpp"

/// SQL that reaches into lists, structs and maps. It passes a LIST of all the values that one row has at a place.
namespace hw::duck {

/// A column's one value.
Sql values_of(const std::string& column);

/// From `values` of a nested type, those of its `index`th field: a struct's member, a list's elements, or a map's keys
/// or values.
Sql inner_values(const Sql& values, const Type& type, std::size_t index);

/// Whether any of them is not NULL.
Sql has_value(const Sql& values);

/// The type of a column, with each part changed to `wanted`'s where its values prove that nothing is lost: it has none,
/// or only numbers or times that fit. A part that holds `wanted`'s values stays. `may_have_row` looks at the column's
/// table.
Type by_its_values(const Column& column, const Type& wanted, const std::function<bool(const Sql&)>& may_have_row);

}  // namespace hw::duck
