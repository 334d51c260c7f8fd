#pragma once

#include <string>
#include <string_view>

namespace hw {

/// From now on `redact` hides this value, also where it is URL-encoded, quoted or escaped. One that could be an
/// ordinary word is hidden only where it stands alone, and one of under four characters only where it is written as a
/// credential. Safe to call from any thread.
void register_secret(std::string_view value);

/// `text` without secrets. Whatever leaves the process as a message, event, artifact or page goes through here.
std::string redact(std::string_view text);

}  // namespace hw
