#include "types/casts.hpp"

#include <algorithm>
#include <cmath>
#include <variant>

#include "base/text.hpp"
#include "types/storage.hpp"

namespace hw {
namespace {

/// The values of an integer or DECIMAL type: multiples of 10^-scale that are smaller in size than `limit`, or for a
/// signed integer as small as its negative.
struct Range {
  double limit = 0;
  bool negative = true;
  int scale = 0;
};

std::optional<Range> range_of(const Type& type) {
  const auto signed_bits = [](int bits) { return Range{std::ldexp(1.0, bits - 1)}; };
  const auto unsigned_bits = [](int bits) { return Range{std::ldexp(1.0, bits), false}; };
  // clang-format off
  switch (type.id) {
    case TypeId::TinyInt: return signed_bits(8);
    case TypeId::SmallInt: return signed_bits(16);
    case TypeId::Integer: return signed_bits(32);
    case TypeId::BigInt: return signed_bits(64);
    case TypeId::HugeInt: return signed_bits(128);
    case TypeId::UTinyInt: return unsigned_bits(8);
    case TypeId::USmallInt: return unsigned_bits(16);
    case TypeId::UInteger: return unsigned_bits(32);
    case TypeId::UBigInt: return unsigned_bits(64);
    case TypeId::UHugeInt: return unsigned_bits(128);
    case TypeId::BigNum: return Range{HUGE_VAL};
    case TypeId::Decimal: return Range{std::pow(10.0, type.width - type.scale), true, type.scale};
    default: return std::nullopt;
  }
  // clang-format on
}

bool holds_every_number(const Type& from, const Type& to) {
  if (from.id == TypeId::Float) return to.id == TypeId::Double;
  const auto source = range_of(from);
  if (!source) return false;
  if (to.id == TypeId::Float || to.id == TypeId::Double) {
    const bool single = to.id == TypeId::Float;
    // A fraction is held where its digits are sure to print back as they were.
    return source->scale > 0 ? from.width <= (single ? 6 : kDigitsOfDouble)
                             : source->limit <= std::ldexp(1.0, single ? 24 : 53);
  }
  const auto target = range_of(to);
  return target && source->limit <= target->limit && source->scale <= target->scale &&
         (target->negative || !source->negative);
}

/// A DATE, TIMESTAMP_S, TIMESTAMP_MS or TIMESTAMP: each is finer than the one before. A TIMESTAMP_NS is finer still,
/// but spans only the years 1677 to 2262.
bool is_wide_instant(TypeId id) { return id == TypeId::Date || (id >= TypeId::TimestampS && id <= TypeId::Timestamp); }
bool is_instant(TypeId id) { return id == TypeId::Date || is_timestamp(id); }
bool is_time(TypeId id) { return id >= TypeId::Time && id <= TypeId::TimeTz; }
bool is_text(TypeId id) { return id == TypeId::Varchar || id == TypeId::Enum; }
bool is_list(TypeId id) { return id == TypeId::List || id == TypeId::Array; }
bool is_number_or_boolean(TypeId id) { return id == TypeId::Boolean || is_numeric(id); }

bool is_stored_as(const Type& from, const Type& to) {
  const auto stored = stored_type(from);
  const Type* type = std::get_if<Type>(&stored);
  return type != nullptr && type->id == to.id && (to.id == TypeId::Varchar || *type == to);
}

/// Conversions that never change a value, though some values may not fit and fail the write.
bool is_exact(const Type& from, const Type& to) {
  if (holds_every_value(from, to)) return true;
  if (is_wide_instant(from.id) && is_wide_instant(to.id)) return from.id < to.id;
  if (to.id == TypeId::Varchar) return from.id == TypeId::Json;
  if (to.id != TypeId::Decimal) return false;
  // A HUGEINT counts as the DECIMAL(38,0) that stores it, so a sum fares alike in its own model and downstream.
  return from.id == TypeId::HugeInt || from.id == TypeId::UHugeInt ||
         (from.id == TypeId::Decimal && from.scale <= to.scale);
}

bool is_parsed(TypeId to) {
  return is_number_or_boolean(to) || is_instant(to) || is_time(to) || to == TypeId::Uuid || to == TypeId::Json ||
         to == TypeId::Enum;
}

bool has_lossy_cast(TypeId from, TypeId to) {
  if (to == TypeId::Varchar) return true;
  if (is_text(from)) return to != TypeId::Null && to != TypeId::Other;
  if (is_number_or_boolean(from)) return is_number_or_boolean(to);
  if (is_instant(from) && is_instant(to)) return true;
  if (is_time(to)) return is_time(from) || (is_timestamp(from) && to != TypeId::TimeTz);
  return (from == TypeId::Uuid && to == TypeId::Blob) || (from == TypeId::Blob && to == TypeId::Uuid);
}

}  // namespace

std::string_view to_string(CastMode mode) {
  if (mode == CastMode::Strict) return "strict";
  return mode == CastMode::Assign ? "assign" : "explicit";
}

bool types_match(const Type& from, const Type& to) {
  if (!is_nested(from.id)) return from == to || is_stored_as(from, to);
  const bool same_kind = to.id == TypeId::List ? is_list(from.id) : from.id == to.id && from.width == to.width;
  const bool named = to.id == TypeId::Struct || to.id == TypeId::Union;
  return same_kind && std::ranges::equal(from.fields, to.fields, [&](const Field& a, const Field& b) {
           // The elements of `[]` and `[NULL]` have no type of their own.
           return (!named || iequals(a.name, b.name)) && (a.type.id == TypeId::Null || types_match(a.type, b.type));
         });
}

bool holds_every_value(const Type& from, const Type& to) {
  if (from == to || from.id == TypeId::Null) return true;
  if (is_numeric(from.id)) return holds_every_number(from, to);
  if (from.id == TypeId::Enum && to.id == TypeId::Enum) {
    return std::ranges::all_of(from.values, [&](const auto& value) { return std::ranges::count(to.values, value); });
  }
  return from.id == TypeId::Time && to.id == TypeId::TimeNs;
}

std::optional<CastMode> weakest_mode(const Type& from, const Type& to) {
  if (from.id == TypeId::Null || types_match(from, to)) return CastMode::Strict;
  if (is_nested(from.id) || is_nested(to.id)) return std::nullopt;
  if (is_exact(from, to)) return CastMode::Strict;
  if (is_text(from.id) && is_parsed(to.id)) return CastMode::Assign;
  if (has_lossy_cast(from.id, to.id)) return CastMode::Explicit;
  return std::nullopt;
}

}  // namespace hw
