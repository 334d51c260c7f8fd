#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hw::dbt {

/// A stretch of a model's template.
struct Piece {
  enum class Kind { Text, Expression, Statement };

  Kind kind = Kind::Text;
  std::string text;  ///< of an expression or a statement: without its braces, and trimmed
};

/// Comments are dropped.
std::vector<Piece> split_jinja(std::string_view code);

/// How many times the Jinja of `code` has this word, outside its strings.
std::size_t count_in_jinja(std::string_view code, std::string_view word);

}  // namespace hw::dbt
