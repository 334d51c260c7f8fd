#include "types/storage.hpp"

#include <algorithm>

namespace hw {
namespace {

constexpr int kDeepestStored = 100;

bool nests_deeper_than(const Type& type, int levels) {
  return std::ranges::any_of(
      type.fields, [&](const Field& field) { return levels == 0 || nests_deeper_than(field.type, levels - 1); });
}

Type stored_scalar(const Type& type) {
  switch (type.id) {
    case TypeId::Null:  // as CREATE TABLE AS does
      return {TypeId::Integer};
    case TypeId::HugeInt:  // DuckDB writes these two to Parquet as DOUBLE
    case TypeId::UHugeInt:
      return decimal_type(38, 0);
    case TypeId::BigNum:  // DuckLake refuses these three
    case TypeId::Bit:
    case TypeId::Enum:
      return {TypeId::Varchar};
    case TypeId::Varchar:  // and collations
      return {TypeId::Varchar, type.width};
    case TypeId::TimeNs:  // writing one invalidates the DuckDB instance
      return {TypeId::Time};
    default:
      return type;
  }
}

std::variant<Type, Unstorable> stored(const Type& type, bool nested) {
  if (type.id == TypeId::Union) {
    return Unstorable{"the lake has no UNION type", "give each member a column of its own, with `union_extract`"};
  }
  if (type.id == TypeId::Other) return Unstorable{"the lake has no such type", "cast it to VARCHAR or BLOB"};
  if (type.id == TypeId::Variant && nested) {
    return Unstorable{"the lake holds a VARIANT only as a whole column", "cast the whole value to VARIANT or JSON"};
  }
  if (type.id == TypeId::Geometry && !type.detail.empty()) {
    return Unstorable{"the lake drops a reference system", "use plain GEOMETRY, and keep the system in another column"};
  }
  if (!is_nested(type.id)) return stored_scalar(type);

  Type result{type.id == TypeId::Array ? TypeId::List : type.id};
  for (const auto& field : type.fields) {
    if (type.id == TypeId::Struct && field.name.empty()) {
      return Unstorable{"the fields of a stored struct need names", "write it as {'a': ..., 'b': ...}"};
    }
    auto member = stored(field.type, true);
    if (std::holds_alternative<Unstorable>(member)) return member;
    result.fields.push_back({field.name, std::get<Type>(std::move(member))});
  }
  return result;
}

}  // namespace

bool is_too_deep(const Type& type) { return nests_deeper_than(type, kDeepestStored); }

std::variant<Type, Unstorable> stored_type(const Type& type) {
  if (is_too_deep(type)) return Unstorable{"it nests more than 100 deep", "flatten it, or cast it to JSON"};
  return stored(type, false);
}

}  // namespace hw
