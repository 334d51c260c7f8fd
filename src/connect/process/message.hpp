#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace hw::connect {

/// One line from a peer. Nothing unless it is an object. Copying or comparing a value recurses, so depth is limited.
std::optional<nlohmann::json> parse_message(const std::string& line);

}  // namespace hw::connect
