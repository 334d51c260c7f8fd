#include "base/mapped_text.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace hw {

MappedText::MappedText(std::string text) : text_(std::move(text)), pieces_{{0, 0, text_.size()}} {
  close(text_.size());
}

MappedText::MappedText(const SourcePtr& file) : MappedText(file->text) { file_ = file; }

MappedText::MappedText(const SourcePtr& file, const Edits& parts) : file_(file) {
  for (const Edit& part : parts) {
    if (part.text.empty()) continue;
    const std::size_t begin = std::min(part.offset, file->text.size());
    const std::string_view written = std::string_view(file->text).substr(begin, part.length);
    pieces_.push_back({text_.size(), begin, begin + written.size(), written == part.text});
    text_ += part.text;
  }
  close(pieces_.empty() ? 0 : pieces_.back().end);
}

void MappedText::close(std::size_t end_in_file) { pieces_.push_back({text_.size(), end_in_file, end_in_file, false}); }

std::vector<MappedText::Piece>::const_iterator MappedText::piece_at(std::size_t offset) const {
  return std::prev(std::ranges::upper_bound(pieces_, offset, {}, &Piece::at));
}

std::size_t MappedText::file_offset(std::size_t offset) const {
  const Piece& piece = *piece_at(offset);
  return piece.begin + (piece.is_copy ? offset - piece.at : 0);
}

std::size_t MappedText::file_end(std::size_t end) const {
  if (end == 0) return file_offset(0);
  const Piece& piece = *piece_at(end - 1);
  return piece.is_copy ? piece.begin + (end - piece.at) : piece.end;
}

void MappedText::append(const MappedText& other, std::size_t from, std::size_t to) {
  to = std::min(to, other.text_.size());
  for (auto piece = other.piece_at(from); from < to; ++piece) {
    const std::size_t end = std::min(to, std::next(piece)->at);
    pieces_.push_back({text_.size(), other.file_offset(from), other.file_end(end), piece->is_copy});
    text_.append(other.text_, from, end - from);
    from = end;
  }
}

MappedText MappedText::part(std::size_t offset, std::size_t length) const {
  MappedText result;
  result.file_ = file_;
  result.append(*this, offset, offset + length);
  result.close(file_end(offset + length));
  return result;
}

MappedText MappedText::edited(Edits edits) const {
  std::ranges::stable_sort(edits, {}, &Edit::offset);
  MappedText result;
  result.file_ = file_;
  std::size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.offset < copied) continue;
    result.append(*this, copied, edit.offset);
    copied = edit.offset + edit.length;
    const std::size_t begin = file_offset(edit.offset);
    result.pieces_.push_back({result.text_.size(), begin, std::max(begin, file_end(copied)), false});
    result.text_ += edit.text;
  }
  result.append(*this, copied, text_.size());
  result.close(pieces_.back().end);
  return result;
}

}  // namespace hw
