#pragma once

#include <string>
#include <vector>

#include "base/source.hpp"

namespace hw {

/// Replaces `length` bytes at `offset`.
struct Edit {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string text;
};
using Edits = std::vector<Edit>;

/// Text that was made from a user's file, and can say where in the file each of its bytes came from.
class MappedText {
 public:
  MappedText() : MappedText(std::string()) {}
  /// Text that stands for itself, and has no file.
  explicit MappedText(std::string text);
  explicit MappedText(const SourcePtr& file);

  /// Text that was put together from these parts, in order. Each stands for `length` bytes of the file at `offset`, and
  /// may be a copy of them.
  MappedText(const SourcePtr& file, const Edits& parts);

  /// `edits` count in the current text, and come in any order. One that overlaps an earlier one is dropped.
  [[nodiscard]] MappedText edited(Edits edits) const;
  [[nodiscard]] MappedText part(std::size_t offset, std::size_t length) const;

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const SourcePtr& file() const { return file_; }
  /// Inside a replacement, the start of what it replaced.
  [[nodiscard]] std::size_t file_offset(std::size_t offset) const;
  /// For the end of a range. Inside a replacement, the end of what it replaced.
  [[nodiscard]] std::size_t file_end(std::size_t end) const;

 private:
  /// The text from `at` up to the next piece is a copy of the file from `begin` on, or stands for `begin` to `end`.
  struct Piece {
    std::size_t at = 0;
    std::size_t begin = 0;
    std::size_t end = 0;
    bool is_copy = true;
  };

  [[nodiscard]] std::vector<Piece>::const_iterator piece_at(std::size_t offset) const;
  void append(const MappedText& other, std::size_t from, std::size_t to);
  void close(std::size_t end_in_file);

  SourcePtr file_;
  std::string text_;
  std::vector<Piece> pieces_;  ///< the last is empty, and says where the text ends
};

}  // namespace hw
