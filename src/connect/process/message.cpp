#include "connect/process/message.hpp"

namespace hw::connect {

std::optional<nlohmann::json> parse_message(const std::string& line) {
  constexpr int kDeepestMessage = 64;
  bool too_deep = false;
  const auto watch = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    too_deep = too_deep || depth > kDeepestMessage;
    return !too_deep;
  };
  auto message = nlohmann::json::parse(line, watch, false);
  if (too_deep || !message.is_object()) return std::nullopt;
  return message;
}

}  // namespace hw::connect
