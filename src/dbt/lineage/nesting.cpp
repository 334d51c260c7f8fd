#include "dbt/lineage/nesting.hpp"

#include "base/text.hpp"
#include "duck/lexer.hpp"

namespace hw::dbt {
namespace {

using lineage::syntax::Nesting;

constexpr int kDeepestNesting = 100;

/// Splits at the commas that are outside any brackets.
std::vector<std::string_view> type_parts(std::string_view text) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (const duck::Token& token : duck::tokenize(text)) {
    if (token.is("<") || token.is("(")) ++depth;
    if (token.is(">") || token.is(")")) --depth;
    if (depth != 0 || !token.is(",")) continue;
    parts.push_back(trim(text.substr(start, token.offset - start)));
    start = token.end();
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

Nesting::Ptr read_nesting(std::string_view type, int depth) {
  const auto tokens = duck::tokenize(type);
  if (tokens.empty() || depth > kDeepestNesting) return nullptr;
  Nesting nesting;
  if (tokens.size() < 3 || !tokens[1].is("<")) {
    static const auto kPlain = split(
        "bigint bignumeric binary bool boolean bytes date datetime decimal double float float64 "
        "int int64 integer numeric smallint string time timestamp tinyint varchar",
        ' ');
    return contains_name(kPlain, tokens[0].text) && !tokens.back().is("]") ? std::make_shared<const Nesting>()
                                                                           : nullptr;
  }
  const std::string_view inside = type.substr(tokens[1].end(), type.rfind('>') - tokens[1].end());
  if (tokens[0].is("array")) nesting.element = read_nesting(inside, depth + 1);
  for (const auto field : tokens[0].is("struct") ? type_parts(inside) : std::vector<std::string_view>()) {
    const auto end = field.find_first_of(" :");
    // A long type may be cut short with dots, and a quoted name may hold a space.
    if (end == std::string_view::npos || field.front() == '.' || field.front() == '`') return nullptr;
    nesting.fields.emplace_back(field.substr(0, end), read_nesting(field.substr(end + 1), depth + 1));
  }
  return nesting.element || !nesting.fields.empty() ? std::make_shared<const Nesting>(std::move(nesting)) : nullptr;
}

}  // namespace

Nesting::Ptr nesting_of(std::string_view type) {
  return type.find('<') == std::string_view::npos ? nullptr : read_nesting(type, 0);
}

}  // namespace hw::dbt
