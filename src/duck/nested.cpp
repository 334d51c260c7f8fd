#include "duck/nested.hpp"

namespace hw::duck {

Sql values_of(const std::string& column) { return sql("[{}]", Identifier{column}); }

Sql inner_values(const Sql& values, const Type& type, std::size_t index) {
  const auto each = [&](const Sql& inner) { return sql("list_transform({}, lambda part: {})", values, inner); };
  if (type.id == TypeId::Struct) return each(sql("struct_extract_at(part, {})", index + 1));
  if (type.id == TypeId::Map)
    return sql("flatten({})", each(index == 0 ? sql("map_keys(part)") : sql("map_values(part)")));
  return sql("flatten({})", values);
}

Sql has_value(const Sql& values) { return sql("len(list_filter({}, lambda part: part IS NOT NULL)) > 0", values); }

}  // namespace hw::duck
