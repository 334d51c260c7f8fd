#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hw {

/// Aligned columns under a ruled header, with no header where that is empty. Cells go through `printable`.
std::string text_table(const std::vector<std::string>& header, const std::vector<std::vector<std::string>>& rows);

/// `text` on one line, with control characters written as escapes so that they cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace hw
