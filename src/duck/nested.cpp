#include "duck/nested.hpp"

#include "types/casts.hpp"
#include "types/common_type.hpp"

namespace hw::duck {
namespace {

/// A condition on a `part` of type `from` that may have no equal in `to`.
Sql is_lost_in(const Type& from, const Type& to) {
  const auto has_digits = [](int room) { return sql("abs(CAST(part AS DOUBLE)) >= pow(10, {})", room); };
  if (is_integer(from.id) || from.id == TypeId::Decimal) {
    if (to.id == TypeId::Double) return has_digits(kDigitsOfDouble - from.scale);
    if (to.id == TypeId::Decimal && to.scale >= from.scale) return has_digits(to.width - to.scale);
  }
  if ((from.id == TypeId::Date || from.id == TypeId::Timestamp) && to.id == TypeId::TimestampNs) {
    return sql("part < DATE '1678-01-01' OR part >= DATE '2262-01-01'");
  }
  return sql("part IS NOT NULL");
}

Type part_by_its_values(Type type, const Sql& values, const Type& wanted,
                        const std::function<bool(const Sql&)>& may_have_row) {
  if (common_type(type, wanted) == type) return type;
  if (is_nested(type.id) && type.id == wanted.id && type.id != TypeId::Union) {
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      const auto other = matching_field(wanted, type, i);
      if (!other) continue;
      Type& inner = type.fields[i].type;
      inner = part_by_its_values(inner, inner_values(values, type, i), wanted.fields[*other].type, may_have_row);
    }
    return type;
  }
  if (holds_every_value(type, wanted)) return wanted;
  return may_have_row(sql("len(list_filter({}, lambda part: {})) > 0", values, is_lost_in(type, wanted))) ? type
                                                                                                          : wanted;
}

}  // namespace

Sql values_of(const std::string& column) { return sql("[{}]", Identifier{column}); }

Sql inner_values(const Sql& values, const Type& type, std::size_t index) {
  const auto each = [&](const Sql& inner) { return sql("list_transform({}, lambda part: {})", values, inner); };
  if (type.id == TypeId::Struct) return each(sql("struct_extract_at(part, {})", index + 1));
  if (type.id == TypeId::Map)
    return sql("flatten({})", each(index == 0 ? sql("map_keys(part)") : sql("map_values(part)")));
  return sql("flatten({})", values);
}

Sql has_value(const Sql& values) { return sql("len(list_filter({}, lambda part: part IS NOT NULL)) > 0", values); }

Type by_its_values(const Column& column, const Type& wanted, const std::function<bool(const Sql&)>& may_have_row) {
  return part_by_its_values(column.type, values_of(column.name), wanted, may_have_row);
}

}  // namespace hw::duck
