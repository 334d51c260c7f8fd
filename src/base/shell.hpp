#pragma once

#include <string>
#include <string_view>

namespace hw {

/// `text` as one word of a command that a message tells the user to run. It is quoted only where it must be.
std::string shell_word(std::string_view text);

}  // namespace hw
