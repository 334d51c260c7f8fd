#include "duck/sql.hpp"

#include <stdexcept>

#include "base/text.hpp"

namespace hw::duck {

Sql to_sql(Identifier identifier) { return Sql::trusted(quote(identifier.name, '"')); }

Sql to_sql(Literal literal) {
  std::string text = quote(literal.text, '\'');
  // The C API takes SQL as a C string, which a NUL would end.
  if (text.find('\0') != std::string::npos) text = "(" + replace_all(text, {"\0", 1}, "' || chr(0) || '") + ")";
  return Sql::trusted(std::move(text));
}

Sql to_sql(const RelationName& relation) {
  return sql("{}.{}", Identifier{relation.schema}, Identifier{relation.table});
}

Sql to_sql(const Type& type) { return Sql::trusted(to_string(type)); }

Sql substitute(Pattern pattern, std::initializer_list<Sql> arguments) {
  std::string text;
  std::size_t next = 0;
  for (auto rest = pattern.text; !rest.empty();) {
    const bool numbered = rest.size() >= 3 && rest[0] == '{' && rest[1] >= '0' && rest[1] <= '9' && rest[2] == '}';
    if (!numbered && !rest.starts_with("{}")) {
      text += rest.front();
      rest.remove_prefix(1);
      continue;
    }
    const std::size_t index = numbered ? rest[1] - '0' : next++;
    if (index >= arguments.size()) throw std::logic_error("too few arguments for " + std::string(pattern.text));
    text += arguments.begin()[index].text();
    rest.remove_prefix(numbered ? 3 : 2);
  }
  return Sql::trusted(std::move(text));
}

Sql join(const std::vector<Sql>& parts, Pattern separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator.text).append(parts[i].text());
  return Sql::trusted(std::move(text));
}

Sql identifiers(const std::vector<std::string>& names) {
  return join_each(names, [](const std::string& name) { return to_sql(Identifier{name}); });
}

Sql literals(const std::vector<std::string>& texts) {
  return join_each(texts, [](const std::string& text) { return to_sql(Literal{text}); });
}

Sql column_definitions(const Columns& columns) {
  return join_each(columns, [](const Column& column) {
    return sql("{} {}{}", Identifier{column.name}, column.type, column.nullable ? Sql() : sql(" NOT NULL"));
  });
}

Sql empty_select(const Columns& columns) {
  return sql("SELECT {} WHERE false", join_each(columns, [](const Column& column) {
               return sql("CAST(NULL AS {}) AS {}", column.type, Identifier{column.name});
             }));
}

}  // namespace hw::duck
