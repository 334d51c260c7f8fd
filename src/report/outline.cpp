#include "report/outline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/text_table.hpp"

namespace hw::report {

std::string Outline::code(std::string_view text) const {
  std::string line = printable(text);
  if (!markdown_) return line;
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += '`';
  const char* padding = fence.size() > 1 || line.empty() ? " " : "";
  return fence + padding + line + padding + fence;
}

std::string Outline::strong(std::string_view words) const {
  return markdown_ ? fmt::format("**{}**", words) : std::string(words);
}

void Outline::paragraph(std::string_view text) { text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", text); }

void Outline::heading(std::string_view text) {
  paragraph(markdown_ ? fmt::format("### {}\n", text) : std::string(text));
}

void Outline::item(std::string_view text) { text_ += fmt::format("{} {}\n", markdown_ ? "-" : " ", text); }

void Outline::detail(std::string_view text) { text_ += fmt::format("  {} {}\n", markdown_ ? "-" : " ", text); }

std::string Outline::str() const {
  constexpr std::size_t kLongestComment = 60'000;  // GitHub takes 65,536 characters
  if (!markdown_ || text_.size() <= kLongestComment) return text_;
  const std::size_t cut = text_.rfind('\n', kLongestComment) + 1;
  return fmt::format("{}\n{} left out. `headwater diff` prints them all as text or JSON.\n", text_.substr(0, cut),
                     count_of(std::ranges::count(text_.substr(cut), '\n'), "more line"));
}

}  // namespace hw::report
