#include "analysis/compile/mapped_sql.hpp"

#include <algorithm>

#include "duck/statement.hpp"

namespace hw::analysis {

MappedSql MappedSql::edited(const std::vector<Edit>& edits) const {
  Edits texts;
  for (const auto& [offset, length, replacement] : edits) texts.push_back({offset, length, replacement.text()});
  return MappedSql(text_.edited(std::move(texts)));
}

Span MappedSql::span_at(std::size_t offset) const { return token_span(text_.file(), file_offset(offset)); }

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
