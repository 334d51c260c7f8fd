#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace hw::project {

/// What a target's file or folder is called in each part of `.headwater/`. No two targets share one.
inline std::string target_file_name(std::string_view target) {
  return "target-" + replace_all(replace_all(target, "%", "%25"), "/", "%2F");
}

}  // namespace hw::project
