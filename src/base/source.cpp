#include "base/source.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw {
namespace {

std::string_view text_before(const Span& span) { return std::string_view(span.file->text).substr(0, span.offset); }

std::size_t line_start(const Span& span) { return text_before(span).rfind('\n') + 1; }

}  // namespace

SourcePtr make_source(std::string path, std::string text, std::size_t first_line) {
  return std::make_shared<const SourceFile>(SourceFile{std::move(path), std::move(text), first_line});
}

Position Span::position() const {
  if (!file) return {};
  const auto before = text_before(*this);
  return {static_cast<std::size_t>(std::ranges::count(before, '\n')) + file->first_line,
          character_count(before.substr(line_start(*this))) + 1};
}

std::string_view Span::text() const {
  if (!file || offset > file->text.size()) return {};
  return std::string_view(file->text).substr(offset, length);
}

std::string_view Span::line() const {
  if (!file) return {};
  const auto rest = std::string_view(file->text).substr(line_start(*this));
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::string Span::str() const {
  if (!file) return "";
  const auto [line, column] = position();
  return file->path + ":" + std::to_string(line) + ":" + std::to_string(column);
}

}  // namespace hw
