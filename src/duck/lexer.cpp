#include "duck/lexer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw::duck {
namespace {

bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

/// The length of the white space that `text` starts with. DuckDB also takes these Unicode spaces as such.
std::size_t space_length(std::string_view text) {
  if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) return 1;
  if (static_cast<unsigned char>(text[0]) < 0xC2) return 0;
  if (text.starts_with("\xC2\xA0")) return 2;
  if (text.size() >= 3 && text.starts_with("\xE2\x80") && static_cast<unsigned char>(text[2]) <= 0x8F) return 3;
  for (const char* space : {"\u202F", "\u205F", "\u2060", "\u3000", "\uFEFF"}) {
    if (text.starts_with(space)) return 3;
  }
  return 0;
}

std::size_t word_end(std::string_view text, std::size_t at, bool dollars) {
  while (at < text.size() && (starts_word(text[at]) || is_digit(text[at]) || (dollars && text[at] == '$')) &&
         (static_cast<unsigned char>(text[at]) < 0x80 || space_length(text.substr(at)) == 0)) {
    ++at;
  }
  return at;
}

std::size_t quoted_end(std::string_view text, std::size_t open, bool backslashes) {
  for (std::size_t i = open + 1; i < text.size(); ++i) {
    if (backslashes && text[i] == '\\') {
      ++i;
    } else if (text[i] == text[open]) {
      ++i;
      if (i == text.size() || text[i] != text[open]) return i;
    }
  }
  return text.size();
}

std::size_t block_comment_end(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const auto pair = text.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    ++i;
    if (depth == 0) return i + 1;
  }
  return text.size();
}

std::size_t number_end(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && (is_digit(text[at]) || text[at] == '.' || text[at] == '_')) ++at;
  if (at < text.size() && (text[at] == 'e' || text[at] == 'E')) {
    std::size_t digits = at + 1;
    if (digits < text.size() && (text[digits] == '+' || text[digits] == '-')) ++digits;
    for (; digits < text.size() && is_digit(text[digits]); ++digits) at = digits + 1;
  }
  return at;
}

/// `$name`, `$1`, or a string between two `$tag$`.
std::pair<TokenKind, std::size_t> scan_dollar(std::string_view text) {
  const std::size_t end = word_end(text, 1, false);
  if (end < text.size() && text[end] == '$' && !is_digit(text[1])) {
    const auto tag = text.substr(0, end + 1);
    const auto close = text.find(tag, tag.size());
    return {TokenKind::String, close == std::string_view::npos ? text.size() : close + tag.size()};
  }
  return {end > 1 ? TokenKind::Parameter : TokenKind::Symbol, end};
}

std::pair<TokenKind, std::size_t> scan(std::string_view text) {
  const char first = text[0];
  const char second = text.size() > 1 ? text[1] : ' ';
  if ((first == 'e' || first == 'E') && second == '\'') return {TokenKind::String, quoted_end(text, 1, true)};
  if (starts_word(first)) return {TokenKind::Word, word_end(text, 0, true)};
  if (first == '-' && second == '-') return {TokenKind::Comment, std::min(text.size(), text.find_first_of("\r\n"))};
  if (first == '/' && second == '*') return {TokenKind::Comment, block_comment_end(text)};
  if (first == '\'') return {TokenKind::String, quoted_end(text, 0, false)};
  if (first == '"') return {TokenKind::QuotedName, quoted_end(text, 0, false)};
  if (first == '$') return scan_dollar(text);
  if (is_digit(first) || (first == '.' && is_digit(second))) return {TokenKind::Number, number_end(text)};
  return {TokenKind::Symbol, 1};
}

template <class Each>
void for_each_token(std::string_view text, const Each& each) {
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t space = text[at] == ' ' ? 1 : space_length(text.substr(at))) {
      at += space;
      continue;
    }
    const auto [kind, length] = scan(text.substr(at));
    each(Token{kind, text.substr(at, length), at});
    at += length;
  }
}

}  // namespace

bool Token::is(std::string_view word_or_symbol) const {
  return (kind == TokenKind::Word || kind == TokenKind::Symbol) && iequals(text, word_or_symbol);
}

std::string Token::value() const {
  if (kind == TokenKind::Parameter) return std::string(text.substr(1));
  if (kind != TokenKind::String && kind != TokenKind::QuotedName) return std::string(text);
  if (text[0] == '$') {
    const std::size_t tag = text.find('$', 1) + 1;
    return std::string(text.substr(tag, text.size() - 2 * tag));
  }
  auto inside = text.substr(text.find_first_of("'\""));
  const std::string mark(1, inside[0]);
  inside.remove_prefix(1);
  if (inside.ends_with(mark)) inside.remove_suffix(1);
  return replace_all(inside, mark + mark, mark);
}

std::vector<Token> tokenize_with_comments(std::string_view text) {
  std::vector<Token> tokens;
  for_each_token(text, [&](const Token& token) { tokens.push_back(token); });
  return tokens;
}

std::vector<Token> tokenize(std::string_view text) {
  auto tokens = tokenize_with_comments(text);
  std::erase_if(tokens, [](const Token& token) { return token.kind == TokenKind::Comment; });
  return tokens;
}

std::size_t closing_bracket(const std::vector<Token>& tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i].kind != TokenKind::Symbol) continue;
    const char symbol = tokens[i].text[0];
    if (symbol == '(' || symbol == '[' || symbol == '{') ++depth;
    if ((symbol == ')' || symbol == ']' || symbol == '}') && --depth == 0) return i;
  }
  return tokens.size();
}

std::vector<StatementRange> split_statements(std::string_view text) {
  std::vector<StatementRange> statements;
  bool open = false;
  for_each_token(text, [&](const Token& token) {
    if (token.kind == TokenKind::Comment) return;
    if (token.kind == TokenKind::Symbol && token.text == ";") {
      open = false;
      return;
    }
    if (!open) statements.push_back({token.offset});
    open = true;
    statements.back().length = token.end() - statements.back().offset;
  });
  return statements;
}

}  // namespace hw::duck
