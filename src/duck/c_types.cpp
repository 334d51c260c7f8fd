#include "duck/c_types.hpp"

#include <algorithm>
#include <memory>

namespace hw::duck {
namespace {

// The pinned header is older than the library and lacks these two.
constexpr int kGeometry = 40;
constexpr int kVariant = 41;

constexpr std::int64_t kWidestDecimal = 38;
constexpr std::int64_t kPackedWidth = 100;

constexpr std::pair<int, TypeId> kIds[] = {
    {DUCKDB_TYPE_SQLNULL, TypeId::Null},
    {DUCKDB_TYPE_BOOLEAN, TypeId::Boolean},
    {DUCKDB_TYPE_TINYINT, TypeId::TinyInt},
    {DUCKDB_TYPE_SMALLINT, TypeId::SmallInt},
    {DUCKDB_TYPE_INTEGER, TypeId::Integer},
    {DUCKDB_TYPE_BIGINT, TypeId::BigInt},
    {DUCKDB_TYPE_HUGEINT, TypeId::HugeInt},
    {DUCKDB_TYPE_UTINYINT, TypeId::UTinyInt},
    {DUCKDB_TYPE_USMALLINT, TypeId::USmallInt},
    {DUCKDB_TYPE_UINTEGER, TypeId::UInteger},
    {DUCKDB_TYPE_UBIGINT, TypeId::UBigInt},
    {DUCKDB_TYPE_UHUGEINT, TypeId::UHugeInt},
    {DUCKDB_TYPE_BIGNUM, TypeId::BigNum},
    {DUCKDB_TYPE_FLOAT, TypeId::Float},
    {DUCKDB_TYPE_DOUBLE, TypeId::Double},
    {DUCKDB_TYPE_DECIMAL, TypeId::Decimal},
    {DUCKDB_TYPE_VARCHAR, TypeId::Varchar},
    {DUCKDB_TYPE_BLOB, TypeId::Blob},
    {DUCKDB_TYPE_BIT, TypeId::Bit},
    {DUCKDB_TYPE_UUID, TypeId::Uuid},
    {DUCKDB_TYPE_ENUM, TypeId::Enum},
    {DUCKDB_TYPE_DATE, TypeId::Date},
    {DUCKDB_TYPE_TIME, TypeId::Time},
    {DUCKDB_TYPE_TIME_NS, TypeId::TimeNs},
    {DUCKDB_TYPE_TIME_TZ, TypeId::TimeTz},
    {DUCKDB_TYPE_TIMESTAMP_S, TypeId::TimestampS},
    {DUCKDB_TYPE_TIMESTAMP_MS, TypeId::TimestampMs},
    {DUCKDB_TYPE_TIMESTAMP, TypeId::Timestamp},
    {DUCKDB_TYPE_TIMESTAMP_NS, TypeId::TimestampNs},
    {DUCKDB_TYPE_TIMESTAMP_TZ, TypeId::TimestampTz},
    {DUCKDB_TYPE_INTERVAL, TypeId::Interval},
    {DUCKDB_TYPE_LIST, TypeId::List},
    {DUCKDB_TYPE_ARRAY, TypeId::Array},
    {DUCKDB_TYPE_STRUCT, TypeId::Struct},
    {DUCKDB_TYPE_MAP, TypeId::Map},
    {DUCKDB_TYPE_UNION, TypeId::Union},
    {kGeometry, TypeId::Geometry},
    {kVariant, TypeId::Variant},
};

void read_details(duckdb_logical_type handle, Type& type) {
  switch (type.id) {
    case TypeId::Decimal:
      type = decimal_type(duckdb_decimal_width(handle), duckdb_decimal_scale(handle));
      break;
    case TypeId::Enum:
      for (idx_t i = 0; i < duckdb_enum_dictionary_size(handle); ++i) {
        type.values.push_back(take_string(duckdb_enum_dictionary_value(handle, i)));
      }
      break;
    case TypeId::List:
      type = list_type(take_type(duckdb_list_type_child_type(handle)));
      break;
    case TypeId::Array:
      type.fields = {{"", take_type(duckdb_array_type_child_type(handle))}};
      type.width = static_cast<int>(duckdb_array_type_array_size(handle));
      break;
    case TypeId::Map:
      type.fields = {{"key", take_type(duckdb_map_type_key_type(handle))},
                     {"value", take_type(duckdb_map_type_value_type(handle))}};
      break;
    case TypeId::Struct:
      for (idx_t i = 0; i < duckdb_struct_type_child_count(handle); ++i) {
        type.fields.push_back({take_string(duckdb_struct_type_child_name(handle, i)),
                               take_type(duckdb_struct_type_child_type(handle, i))});
      }
      break;
    case TypeId::Union:
      for (idx_t i = 0; i < duckdb_union_type_member_count(handle); ++i) {
        type.fields.push_back({take_string(duckdb_union_type_member_name(handle, i)),
                               take_type(duckdb_union_type_member_type(handle, i))});
      }
      break;
    default:
      break;
  }
}

}  // namespace

std::optional<std::int64_t> pack_type(const Type& type) {
  if (type.id == TypeId::Decimal) return -(type.width * kPackedWidth + type.scale);
  if (type.id < TypeId::Boolean || type.id > TypeId::Interval || type.id == TypeId::Enum || !type.detail.empty())
    return std::nullopt;
  return static_cast<std::int64_t>(type.id);
}

duckdb_logical_type unpack_type(std::int64_t packed) {
  if (packed < 0) {
    const std::int64_t width = -(packed / kPackedWidth);
    const std::int64_t scale = -(packed % kPackedWidth);
    if (width < 1 || width > kWidestDecimal || scale > width) return nullptr;
    return duckdb_create_decimal_type(static_cast<std::uint8_t>(width), static_cast<std::uint8_t>(scale));
  }
  if (packed == static_cast<std::int64_t>(TypeId::Json)) {
    duckdb_logical_type json = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_logical_type_set_alias(json, "JSON");
    return json;
  }
  for (const auto& [number, id] : kIds) {
    if (static_cast<std::int64_t>(id) == packed && pack_type({id}) == packed)
      return duckdb_create_logical_type(static_cast<duckdb_type>(number));
  }
  return nullptr;
}

std::string take_string(const char* text) {
  const std::unique_ptr<void, void (*)(void*)> owner(const_cast<char*>(text), duckdb_free);
  return text == nullptr ? "" : text;
}

Type take_type(duckdb_logical_type handle) {
  const std::unique_ptr<duckdb_logical_type, void (*)(duckdb_logical_type*)> owner(&handle,
                                                                                   duckdb_destroy_logical_type);
  const std::string alias = take_string(duckdb_logical_type_get_alias(handle));
  if (alias == "JSON") return {TypeId::Json};
  const int id = duckdb_get_type_id(handle);
  const auto* known = std::ranges::find_if(kIds, [&](const auto& entry) { return entry.first == id; });
  if (known == std::end(kIds)) return {.id = TypeId::Other, .detail = alias.empty() ? "unknown" : alias};
  Type type{known->second};
  read_details(handle, type);
  return type;
}

}  // namespace hw::duck
