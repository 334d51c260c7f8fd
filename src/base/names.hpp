#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hw {

/// A table or view in the lake. Names keep their spelling and compare without regard to case, as in DuckDB.
struct RelationName {
  std::string schema;
  std::string table;

  /// "marts.orders": the form in messages and JSON. `parse_dotted` reads it back.
  [[nodiscard]] std::string str() const;
  /// `str()` in lower case, to key a map.
  [[nodiscard]] std::string key() const;

  bool operator==(const RelationName& other) const;
  std::weak_ordering operator<=>(const RelationName& other) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(schema, table);
  }
};

/// One part of a dotted name, in double quotes only if it holds a dot or a double quote.
std::string dotted_part(std::string_view name);

/// Splits `a."b.c".d` into its parts. Nothing where a part is empty or a quote is left open.
std::optional<std::vector<std::string>> parse_dotted(std::string_view text);

/// "schema.table", or "table" in schema main.
std::optional<RelationName> parse_relation_name(std::string_view text);

}  // namespace hw
