#include "types/common_type.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "types/casts.hpp"

namespace hw {
namespace {

constexpr int kWidestCommonDecimal = 38;

bool is_fixed_point(const Type& type) { return is_integer(type.id) || type.id == TypeId::Decimal; }

Type common_fixed_point(const Type& a, const Type& b) {
  const auto holds_both = [&](const Type& type) { return holds_every_value(a, type) && holds_every_value(b, type); };
  if (is_integer(a.id) && is_integer(b.id) && holds_both({TypeId::BigInt})) return {TypeId::BigInt};
  const int scale = std::max(a.scale, b.scale);
  int width = std::max(scale, 1);
  while (width < kWidestCommonDecimal && !holds_both(decimal_type(width, scale))) ++width;
  return decimal_type(width, scale);
}

std::optional<Type> common_nested(Type common, const Type& b) {
  if (common.id != b.id || common.width != b.width || b.id == TypeId::Union) return std::nullopt;
  for (std::size_t i = 0; i < b.fields.size(); ++i) {
    const auto index = matching_field(common, b, i);
    const auto inner = index ? common_type(common.fields[*index].type, b.fields[i].type) : b.fields[i].type;
    if (!inner) return std::nullopt;
    (index ? common.fields[*index] : common.fields.emplace_back(b.fields[i])).type = *inner;
  }
  return common;
}

}  // namespace

std::optional<std::size_t> matching_field(const Type& type, const Type& other, std::size_t index) {
  if (type.id != TypeId::Struct) return index < type.fields.size() ? std::optional(index) : std::nullopt;
  const std::string& name = other.fields.at(index).name;
  if (index < type.fields.size() && iequals(type.fields[index].name, name)) return index;
  const auto found = std::ranges::find_if(type.fields, [&](const Field& field) { return iequals(field.name, name); });
  return found == type.fields.end() ? std::nullopt : std::optional<std::size_t>(found - type.fields.begin());
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (holds_every_value(b, a)) return a;
  if (holds_every_value(a, b)) return b;
  if (is_nested(a.id) || is_nested(b.id)) return common_nested(a, b);
  if (is_fixed_point(a) && is_fixed_point(b)) return common_fixed_point(a, b);
  if (a.id == TypeId::Varchar && b.id == TypeId::Varchar)
    return a.width == 0 || (b.width > 0 && a.width > b.width) ? a : b;
  if (weakest_mode(b, a) == CastMode::Strict) return a;
  return weakest_mode(a, b) == CastMode::Strict ? std::optional(b) : std::nullopt;
}

}  // namespace hw
