#include "types/type.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace hw {
namespace {

struct Spelling {
  TypeId id;
  std::string_view names;  ///< DuckDB's own first, then its aliases
};

constexpr Spelling kSpellings[] = {
    {TypeId::Null, "NULL"},
    {TypeId::Boolean, "BOOLEAN,BOOL,LOGICAL"},
    {TypeId::TinyInt, "TINYINT,INT1"},
    {TypeId::SmallInt, "SMALLINT,INT2,SHORT,INT16"},
    {TypeId::Integer, "INTEGER,INT,INT4,SIGNED,INTEGRAL,INT32"},
    {TypeId::BigInt, "BIGINT,INT8,LONG,OID,INT64"},
    {TypeId::HugeInt, "HUGEINT,INT128"},
    {TypeId::UTinyInt, "UTINYINT,UINT8"},
    {TypeId::USmallInt, "USMALLINT,UINT16"},
    {TypeId::UInteger, "UINTEGER,UINT32"},
    {TypeId::UBigInt, "UBIGINT,UINT64"},
    {TypeId::UHugeInt, "UHUGEINT,UINT128"},
    {TypeId::BigNum, "BIGNUM,VARINT"},
    {TypeId::Float, "FLOAT,REAL,FLOAT4"},
    {TypeId::Double, "DOUBLE,FLOAT8,DOUBLE PRECISION"},
    {TypeId::Decimal, "DECIMAL,NUMERIC,DEC"},
    {TypeId::Varchar, "VARCHAR,TEXT,STRING,CHAR,BPCHAR,NVARCHAR,CHARACTER,CHARACTER VARYING"},
    {TypeId::Json, "JSON"},
    {TypeId::Blob, "BLOB,BYTEA,BINARY,VARBINARY"},
    {TypeId::Bit, "BIT,BITSTRING"},
    {TypeId::Uuid, "UUID,GUID"},
    {TypeId::Enum, "ENUM"},
    {TypeId::Date, "DATE"},
    {TypeId::Time, "TIME,TIME WITHOUT TIME ZONE"},
    {TypeId::TimeNs, "TIME_NS"},
    {TypeId::TimeTz, "TIME WITH TIME ZONE,TIMETZ,TIME_TZ"},
    {TypeId::TimestampS, "TIMESTAMP_S,TIMESTAMP_SEC"},
    {TypeId::TimestampMs, "TIMESTAMP_MS"},
    {TypeId::Timestamp, "TIMESTAMP,DATETIME,TIMESTAMP_US,TIMESTAMP WITHOUT TIME ZONE"},
    {TypeId::TimestampNs, "TIMESTAMP_NS"},
    {TypeId::TimestampTz, "TIMESTAMP WITH TIME ZONE,TIMESTAMPTZ,TIMESTAMP_TZ"},
    {TypeId::Interval, "INTERVAL"},
    {TypeId::Variant, "VARIANT"},
    {TypeId::Geometry, "GEOMETRY"},
    {TypeId::List, "LIST"},
    {TypeId::Array, "ARRAY"},
    {TypeId::Struct, "STRUCT,ROW"},
    {TypeId::Map, "MAP"},
    {TypeId::Union, "UNION"},
};

std::string own_name(const Spelling& spelling) {
  return std::string(spelling.names.substr(0, spelling.names.find(',')));
}

std::string name_of(TypeId id) { return own_name(*std::ranges::find(kSpellings, id, &Spelling::id)); }

/// The words that DuckDB's grammar refuses as a bare field name.
constexpr std::string_view kReserved =
    " all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check "
    "collate collation column concurrently constraint create cross default deferrable desc describe distinct do else "
    "end except false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is "
    "isnull join lambda lateral leading left like limit natural not notnull null offset on only or order outer "
    "overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning right select semi "
    "show similar some summarize symmetric table tablesample then to trailing true union unique unpack unpivot using "
    "variadic verbose when where window with ";

std::string field_name(const std::string& name) {
  const std::string folded = lower(name);
  const bool plain = folded.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") == std::string::npos &&
                     (folded[0] < '0' || folded[0] > '9') &&
                     kReserved.find(" " + folded + " ") == std::string_view::npos;
  return plain ? name : quote(name, '"');
}

std::string members(const Type& type) {
  std::vector<std::string> parts;
  for (const auto& field : type.fields) {
    const bool named = type.id != TypeId::Map && !field.name.empty();
    parts.push_back((named ? field_name(field.name) + " " : "") + to_string(field.type));
  }
  for (const auto& value : type.values) parts.push_back(quote(value, '\''));
  return join(parts, ", ");
}

}  // namespace

bool Type::operator==(const Type& other) const {
  const bool named = id == TypeId::Struct || id == TypeId::Union;
  return id == other.id && width == other.width && scale == other.scale && values == other.values &&
         iequals(detail, other.detail) && std::ranges::equal(fields, other.fields, [&](const Field& a, const Field& b) {
           return (!named || iequals(a.name, b.name)) && a.type == b.type;
         });
}

Type decimal_type(int precision, int scale) { return {TypeId::Decimal, precision, scale}; }

Type list_type(Type element) { return {.id = TypeId::List, .fields = {{"", std::move(element)}}}; }

bool is_integer(TypeId id) { return id >= TypeId::TinyInt && id <= TypeId::BigNum; }
bool is_numeric(TypeId id) { return id >= TypeId::TinyInt && id <= TypeId::Decimal; }
bool is_timestamp(TypeId id) { return id >= TypeId::TimestampS && id <= TypeId::TimestampTz; }
bool is_nested(TypeId id) { return id >= TypeId::List && id <= TypeId::Union; }

std::string to_string(const Type& type) {
  switch (type.id) {
    case TypeId::Null:
      return "\"NULL\"";
    case TypeId::Decimal:
      return fmt::format("DECIMAL({},{})", type.width, type.scale);
    case TypeId::Varchar:
      return (type.width > 0 ? fmt::format("VARCHAR({})", type.width) : "VARCHAR") +
             (type.detail.empty() ? "" : " COLLATE " + quote(type.detail, '"'));
    case TypeId::Geometry:
      return type.detail.empty() ? "GEOMETRY" : "GEOMETRY(" + quote(type.detail, '\'') + ")";
    case TypeId::List:
      return to_string(type.fields.at(0).type) + "[]";
    case TypeId::Array:
      return fmt::format("{}[{}]", to_string(type.fields.at(0).type), type.width);
    case TypeId::Enum:
    case TypeId::Struct:
    case TypeId::Map:
    case TypeId::Union:
      return name_of(type.id) + "(" + members(type) + ")";
    case TypeId::Other:
      return quote(type.detail, '"');
    default:
      return name_of(type.id);
  }
}

std::optional<TypeId> type_id_named(std::string_view name) {
  for (const auto& spelling : kSpellings) {
    for (auto rest = spelling.names; !rest.empty();) {
      const auto alias = rest.substr(0, rest.find(','));
      if (iequals(alias, name)) return spelling.id;
      rest.remove_prefix(std::min(rest.size(), alias.size() + 1));
    }
  }
  return std::nullopt;
}

std::vector<std::string> type_names() {
  std::vector<std::string> names;
  for (const auto& spelling : kSpellings) {
    for (auto& name : split(spelling.names, ',')) names.push_back(std::move(name));
  }
  return names;
}

const Column* find_column(const Columns& columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [&](const Column& column) { return iequals(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

std::vector<std::string> column_names(const Columns& columns) {
  std::vector<std::string> names;
  for (const auto& column : columns) names.push_back(column.name);
  return names;
}

bool same_shape(const Columns& a, const Columns& b) {
  return std::ranges::equal(a, b,
                            [](const Column& x, const Column& y) { return x.name == y.name && x.type == y.type; });
}

}  // namespace hw
