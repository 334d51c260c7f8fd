#include "base/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace hw {

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '\n' || c == '\t' || c == '\r') {
      result += c == '\n' ? "\\n" : (c == '\t' ? "\\t" : "\\r");
    } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result;
}

std::string text_table(const std::vector<std::string>& header, const std::vector<std::vector<std::string>>& rows) {
  auto lines = rows;
  if (!header.empty()) lines.insert(lines.begin(), header);
  std::vector<std::size_t> widths;
  for (auto& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) {
      line[i] = printable(line[i]);
      widths[i] = std::max(widths[i], character_count(line[i]));
    }
  }
  if (!header.empty()) {
    auto& rule = *lines.emplace(lines.begin() + 1);
    for (const std::size_t width : widths) rule.emplace_back(width, '-');
  }
  std::string text;
  for (const auto& line : lines) {
    std::string joined;
    for (std::size_t i = 0; i < line.size(); ++i) {
      joined.append(line[i]).append(widths[i] - character_count(line[i]) + 2, ' ');
    }
    text += joined.substr(0, joined.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace hw
