#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "types/type.hpp"

namespace hw::duck {

/// Text that is SQL. It is made only by `sql()`, which quotes, or by `Sql::trusted`.
class Sql {
 public:
  Sql() = default;
  /// For text that is SQL by origin: a model's own query, or what DuckDB printed.
  static Sql trusted(std::string text) { return Sql(std::move(text)); }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool empty() const { return text_.empty(); }

 private:
  explicit Sql(std::string text) : text_(std::move(text)) {}
  std::string text_;
};

struct Identifier {
  std::string_view name;
};

struct Literal {
  std::string_view text;
};

inline Sql to_sql(Sql fragment) { return fragment; }
Sql to_sql(Identifier identifier);
Sql to_sql(Literal literal);
Sql to_sql(const RelationName& relation);
Sql to_sql(const Type& type);

template <std::integral Number>
Sql to_sql(Number number) {
  if constexpr (std::same_as<Number, bool>) return Sql::trusted(number ? "true" : "false");
  return Sql::trusted(std::to_string(number));
}

template <class T>
Sql to_sql(const std::optional<T>& value) {
  return value ? to_sql(*value) : Sql::trusted("NULL");
}

/// A string constant of the program, never a value made at run time.
struct Pattern {
  consteval Pattern(const char* text) : text(text) {}
  std::string_view text;
};

Sql substitute(Pattern pattern, std::initializer_list<Sql> arguments);

/// Fills each `{}`, or `{0}` to `{9}`, with an argument. A plain string is not accepted as one: say what it is.
template <class... Arguments>
Sql sql(Pattern pattern, const Arguments&... arguments) {
  return substitute(pattern, {to_sql(arguments)...});
}

Sql join(const std::vector<Sql>& parts, Pattern separator = ", ");

/// `make(item)` for each item, joined.
template <class Items, class Make>
Sql join_each(const Items& items, Make make, Pattern separator = ", ") {
  std::vector<Sql> parts;
  for (const auto& item : items) parts.push_back(make(item));
  return join(parts, separator);
}

Sql identifiers(const std::vector<std::string>& names);
Sql literals(const std::vector<std::string>& texts);

/// `"a" INTEGER NOT NULL, "b" VARCHAR`, for CREATE TABLE.
Sql column_definitions(const Columns& columns);

/// A query with these columns and no rows.
Sql empty_select(const Columns& columns);

}  // namespace hw::duck
