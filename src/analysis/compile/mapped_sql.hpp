#pragma once

#include <string>
#include <vector>

#include "base/source.hpp"
#include "duck/sql.hpp"

namespace hw::analysis {

/// Replaces `length` bytes at `offset`.
struct Edit {
  std::size_t offset = 0;
  std::size_t length = 0;
  duck::Sql replacement;
};

/// SQL made by editing part of a user's file, which can say where each of its bytes came from.
class MappedSql {
 public:
  explicit MappedSql(const Span& original);

  /// `edits` are in order, do not overlap, and count in the current text.
  [[nodiscard]] MappedSql edited(const std::vector<Edit>& edits) const;

  [[nodiscard]] const duck::Sql& sql() const { return sql_; }
  [[nodiscard]] const std::string& text() const { return sql_.text(); }
  /// The offset in the file. Inside a replacement, that of what it replaced.
  [[nodiscard]] std::size_t file_offset(std::size_t offset) const;
  /// The token at `offset`, in the file.
  [[nodiscard]] Span span_at(std::size_t offset) const;

 private:
  Span original_;
  duck::Sql sql_;
  std::vector<std::vector<Edit>> passes_;
};

/// The token that starts at `offset`, with the rest of a dotted name.
Span token_span(const SourcePtr& file, std::size_t offset);

}  // namespace hw::analysis
