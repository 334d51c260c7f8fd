#pragma once

#include <string>
#include <string_view>

namespace hw {

/// From now on `redact` hides this value. Safe to call from any thread.
void register_secret(std::string_view value);

/// `text` without secrets. Whatever leaves the process as a message, event, artifact or page goes through here.
std::string redact(std::string_view text);

}  // namespace hw
