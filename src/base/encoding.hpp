#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hw {

/// `bytes` in an encoding that iconv knows, as UTF-8. Nothing if they are not valid in it.
std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding);

/// A text file's bytes as UTF-8 with no byte order mark: UTF-16 where it has a mark, else UTF-8 where it is valid,
/// else Windows-1252, else Latin-1.
std::string decode_text(std::string bytes);

}  // namespace hw
