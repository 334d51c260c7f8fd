#include "analysis/compile/mapped_sql.hpp"

#include <algorithm>
#include <ranges>

#include "duck/statement.hpp"

namespace hw::analysis {

MappedSql::MappedSql(const Span& original)
    : original_(original), sql_(duck::Sql::trusted(std::string(original.text()))) {}

MappedSql MappedSql::edited(const std::vector<Edit>& edits) const {
  MappedSql result = *this;
  if (edits.empty()) return result;
  std::string changed;
  std::size_t copied = 0;
  for (const auto& edit : edits) {
    changed.append(text(), copied, edit.offset - copied).append(edit.replacement.text());
    copied = edit.offset + edit.length;
  }
  result.sql_ = duck::Sql::trusted(changed.append(text(), copied));
  result.passes_.push_back(edits);
  return result;
}

std::size_t MappedSql::file_offset(std::size_t offset) const {
  for (const auto& edits : std::views::reverse(passes_)) {
    for (const auto& edit : edits) {
      if (offset < edit.offset) break;
      const std::size_t size = edit.replacement.text().size();
      if (offset < edit.offset + size) {
        offset = edit.offset;
        break;
      }
      offset = offset - size + edit.length;
    }
  }
  return original_.offset + std::min(offset, original_.length);
}

Span MappedSql::span_at(std::size_t offset) const { return token_span(original_.file, file_offset(offset)); }

Span token_span(const SourcePtr& file, std::size_t offset) {
  constexpr std::size_t kLongestName = 400;
  offset = std::min(offset, file->text.size());
  const auto rest = std::string_view(file->text).substr(offset, kLongestName);
  const auto tokens = duck::tokenize(rest.substr(0, rest.find('\n')));
  if (tokens.empty() || tokens[0].offset != 0) return {file, offset, 0};
  std::size_t next = 0;
  duck::read_dotted(tokens, next);
  return {file, offset, tokens[std::max<std::size_t>(next, 1) - 1].end()};
}

}  // namespace hw::analysis
