#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/mapped_text.hpp"
#include "duck/sql.hpp"

namespace hw::analysis {

/// A user's statement, which only SQL may be edited into.
class MappedSql {
 public:
  struct Edit {
    std::size_t offset = 0;
    std::size_t length = 0;
    duck::Sql replacement;
  };

  explicit MappedSql(MappedText text) : text_(std::move(text)) {}

  [[nodiscard]] MappedSql edited(const std::vector<Edit>& edits) const;

  [[nodiscard]] duck::Sql sql() const { return duck::Sql::trusted(text()); }
  [[nodiscard]] const std::string& text() const { return text_.text(); }
  [[nodiscard]] std::size_t file_offset(std::size_t offset) const { return text_.file_offset(offset); }
  /// The token at `offset`, in the file.
  [[nodiscard]] Span span_at(std::size_t offset) const;

 private:
  MappedText text_;
};

/// The token that starts at `offset`, with the rest of a dotted name.
Span token_span(const SourcePtr& file, std::size_t offset);

}  // namespace hw::analysis
