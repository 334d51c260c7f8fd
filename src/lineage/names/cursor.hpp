#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "lineage/names/names.hpp"

namespace hw::lineage::names {

/// Whether it is a word that cannot be a bare name.
bool is_reserved(const duck::Token& token);

/// Steps over tokens, and over whatever is in brackets. A bracket that is never closed ends where its clause does.
class Cursor {
 public:
  explicit Cursor(const std::vector<duck::Token>& tokens);

  /// Each is false past the end.
  [[nodiscard]] bool is(std::size_t at, std::string_view word) const;
  [[nodiscard]] bool is_any(std::size_t at, std::initializer_list<std::string_view> words) const;
  /// The same, unless it is a name there: after a dot, or as an alias.
  [[nodiscard]] bool is_keyword(std::size_t at, std::initializer_list<std::string_view> words) const;
  [[nodiscard]] bool is_name(std::size_t at) const;
  [[nodiscard]] bool opens(std::size_t at) const { return is_any(at, {"(", "[", "{"}); }
  [[nodiscard]] bool starts_query(Range range) const;

  /// The token after this one, or after the brackets that it opens.
  [[nodiscard]] std::size_t next(std::size_t at) const { return at < after_.size() ? after_[at] : at + 1; }
  [[nodiscard]] Range inside(std::size_t open) const { return {open + 1, close_[open]}; }
  /// The first of these keywords outside brackets, or the range's end.
  [[nodiscard]] std::size_t find(Range range, std::initializer_list<std::string_view> words) const;
  [[nodiscard]] std::vector<Range> split(Range range, std::string_view separator = ",") const;
  /// The tokens of the parts of `a.b.c`.
  [[nodiscard]] std::vector<std::size_t> dotted(Range range) const;

 private:
  [[nodiscard]] bool follows_dot(std::size_t at) const;
  [[nodiscard]] bool cannot_hold(std::size_t open, std::size_t at) const;

  const std::vector<duck::Token>& tokens_;
  std::vector<std::size_t> close_;
  std::vector<std::size_t> after_;
};

}  // namespace hw::lineage::names
