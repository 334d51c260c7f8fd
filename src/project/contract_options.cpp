#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "duck/lexer.hpp"
#include "project/config_reader.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

using Tokens = std::span<const duck::Token>;

Span span_of(const Word& text, Tokens tokens) {
  return part_of(text, tokens.front().offset, tokens.back().end() - tokens.front().offset);
}

/// `tokens`, a part of `text`, are a type and perhaps NOT NULL.
void add_column(const Word& name, const Word& text, Tokens tokens, const Span& place, Contract& contract) {
  if (find_column(contract.columns, name.value) != nullptr) {
    throw Failure(kConflict, fmt::format("the column `{}` is declared twice", name.value), name.span, "remove one");
  }
  bool nullable = true;
  if (tokens.size() > 1 && tokens.back().is("null")) {
    nullable = !tokens[tokens.size() - 2].is("not");
    tokens = tokens.first(tokens.size() - (nullable ? 1 : 2));
  }
  if (tokens.empty()) {
    throw Failure(kMalformedOption, fmt::format("the column `{}` has no type", name.value), name.span,
                  "give one, such as BIGINT or VARCHAR");
  }
  try {
    const auto type = text.value.substr(tokens.front().offset, tokens.back().end() - tokens.front().offset);
    contract.columns.push_back({name.value, parse_type(type), nullable});
    contract.spans.push_back(place);
  } catch (const Failure& failure) {
    throw Failure(to_diagnostic(failure, span_of(text, tokens)));
  }
}

}  // namespace

void add_columns(const Word& definitions, Contract& contract) {
  const auto tokens = duck::tokenize(definitions.value);
  for (std::size_t start = 0, end = 0; start < tokens.size(); start = ++end) {
    while (end < tokens.size() && !tokens[end].is(",")) {
      end = std::min(tokens.size(), (tokens[end].is("(") ? duck::closing_bracket(tokens, end) : end) + 1);
    }
    const Word name{tokens[start].value(), span_of(definitions, Tokens(tokens).subspan(start, 1))};
    if (!tokens[start].is_name() || name.value.empty()) {
      throw Failure(kMalformedOption, fmt::format("expected a column's name, but found `{}`", tokens[start].text),
                    name.span, "write `@schema a BIGINT NOT NULL, \"b c\" VARCHAR`");
    }
    const auto column = Tokens(tokens).subspan(start, end - start);
    add_column(name, definitions, column.subspan(1), span_of(definitions, column), contract);
  }
}

void add_columns(const ConfigValue& map, Contract& contract) {
  for (const auto& [name, value] : entries_of(map, "a list of columns")) {
    if (name.value.empty()) throw Failure(kBadValue, "a column's name cannot be empty", name.span, "write the name");
    const Word type = text_of(value, fmt::format("the type of `{}`", name.value));
    if (!value.quoted && std::ranges::count(type.value, '(') > std::ranges::count(type.value, ')')) {
      throw Failure(kBadValue, fmt::format("the type `{}` is cut short", type.value), type.span,
                    "close the parenthesis; inside braces, put a type that holds a comma in quotes");
    }
    add_column(name, type, duck::tokenize(type.value), name.span, contract);
  }
}

}  // namespace hw::project
