#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hw {

// clang-format off
enum class TypeId {
  Null, Boolean,
  TinyInt, SmallInt, Integer, BigInt, HugeInt, UTinyInt, USmallInt, UInteger, UBigInt, UHugeInt, BigNum,
  Float, Double, Decimal,
  Varchar, Json, Blob, Bit, Uuid, Enum,
  Date, Time, TimeNs, TimeTz, TimestampS, TimestampMs, Timestamp, TimestampNs, TimestampTz, Interval,
  Variant, Geometry,
  List, Array, Struct, Map, Union,
  Other,
};
// clang-format on

/// Any decimal number of this many digits comes back from a DOUBLE as it was.
inline constexpr int kDigitsOfDouble = 15;

struct Field;

/// A DuckDB column type.
struct Type {
  TypeId id = TypeId::Null;
  int width = 0;  ///< a DECIMAL's precision, an ARRAY's size, or a VARCHAR's declared length (0 for none)
  int scale = 0;
  /// The element of a LIST or ARRAY, the key and value of a MAP, or the members of a STRUCT or UNION.
  std::vector<Field> fields;
  std::vector<std::string> values;  ///< of an ENUM
  std::string detail;               ///< a VARCHAR's collation, a GEOMETRY's reference system, or the name of an Other

  /// Field names compare without regard to case.
  bool operator==(const Type& other) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, width, scale, fields, values, detail);
  }
};

struct Field {
  std::string name;
  Type type;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, type);
  }
};

Type decimal_type(int precision, int scale);
Type list_type(Type element);

bool is_integer(TypeId id);
bool is_numeric(TypeId id);
bool is_timestamp(TypeId id);
bool is_nested(TypeId id);

/// The type as SQL, spelled as DuckDB's DESCRIBE does, but with a VARCHAR's length. `parse_type` reads it back.
std::string to_string(const Type& type);

/// The type that a name or one of its DuckDB aliases stands for, in any case: "int8", "timestamp with time zone".
std::optional<TypeId> type_id_named(std::string_view name);
std::vector<std::string> type_names();

/// Reads a type written as in SQL. Throws a Failure, with no span, that says what is wrong.
Type parse_type(std::string_view text);

struct Column {
  std::string name;
  Type type;
  bool nullable = true;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, type, nullable);
  }
};
using Columns = std::vector<Column>;

/// By name, without regard to case.
const Column* find_column(const Columns& columns, std::string_view name);
std::vector<std::string> column_names(const Columns& columns);
/// Whether names, types and order agree. Nullability is not compared.
bool same_shape(const Columns& a, const Columns& b);

}  // namespace hw
