#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hw::duck {

enum class TokenKind { Word, QuotedName, String, Number, Parameter, Symbol, Comment };

/// A view into the text that was tokenized. A Symbol is one character.
struct Token {
  TokenKind kind = TokenKind::Symbol;
  std::string_view text;
  std::size_t offset = 0;

  [[nodiscard]] std::size_t end() const { return offset + text.size(); }
  /// Whether this is that keyword, in any case, or that symbol.
  [[nodiscard]] bool is(std::string_view word_or_symbol) const;
  [[nodiscard]] bool is_name() const { return kind == TokenKind::Word || kind == TokenKind::QuotedName; }
  /// A name or string without its quotes, or a parameter without its `$`.
  [[nodiscard]] std::string value() const;
};

/// Splits SQL as DuckDB's scanner does, which the C API does not offer. It never fails: an open quote or comment
/// runs to the end, for the parser to refuse.
std::vector<Token> tokenize_with_comments(std::string_view text);
std::vector<Token> tokenize(std::string_view text);

/// The index of the bracket that closes the one at `open`, or `tokens.size()`.
std::size_t closing_bracket(const std::vector<Token>& tokens, std::size_t open);

/// From a statement's first token to its last, without the semicolon.
struct StatementRange {
  std::size_t offset = 0;
  std::size_t length = 0;
};

std::vector<StatementRange> split_statements(std::string_view text);

}  // namespace hw::duck
