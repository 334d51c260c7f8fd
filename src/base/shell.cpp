#include "base/shell.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace hw {

std::string shell_word(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char c) {
    return c >= 0x80 || std::isalnum(c) != 0 ||
           std::string_view("_-+.,:/=@%").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return is_plain && !text.empty() ? std::string(text) : "'" + replace_all(text, "'", R"('\'')") + "'";
}

}  // namespace hw
