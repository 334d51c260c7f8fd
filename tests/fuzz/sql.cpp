#include "duck/query_outline.hpp"
#include "duck/references.hpp"
#include "duck/statement.hpp"
#include "fuzz.hpp"
#include "lineage/names/names.hpp"

/// The lexer, and all that reads SQL from its tokens.
void hw::fuzz(const std::string& bytes) {
  const SourcePtr file = as_source("", bytes);
  const std::string_view text = file->text;
  std::size_t end = 0;
  for (const auto& token : duck::tokenize_with_comments(text)) {
    require(token.offset >= end && !token.text.empty() && token.end() <= text.size(), "tokens follow one another");
    require(token.value().size() <= token.text.size(), "a token's value is a part of it");
    end = token.end();
  }
  for (const auto& [offset, length] : duck::split_statements(text)) {
    const std::string statement(text.substr(offset, length));
    require(duck::outline_statement(statement).target_end <= length, "a target lies within its statement");
    duck::macro_overloads(statement);
    for (const auto& table : duck::guess_references(statement)) require(table.offset < length, "a name has a place");
    const duck::QueryOutline outline(statement);
    static_cast<void>(outline.has_fixed_arguments("range"));
    for (const auto& place : outline.place({{"a"}, {"b"}})) {
      require(!place || place->offset + place->length <= length, "a column lies within its statement");
    }
  }
  const lineage::names::Script script(MappedText(file), [](const RelationName& name) {
    return std::optional(lineage::names::Table{name.str(), {{"a", "INT"}, {"b", "INT"}}});
  });
  for (const auto& mention : script.mentions) require(mention.at.end <= script.tokens.size(), "a name has its tokens");
  for (const auto& clause : script.clauses)
    require(clause.range.end <= script.tokens.size(), "a clause has its tokens");
}
