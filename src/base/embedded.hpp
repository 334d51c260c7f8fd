#pragma once

#include <string_view>

namespace hw {

/// A file compiled into the program by `headwater_embed` (cmake/Embed.cmake).
struct EmbeddedFile {
  std::string_view path;
  std::string_view content;
};

}  // namespace hw
