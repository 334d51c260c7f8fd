#include "connect/change_log/pgoutput.hpp"

#include "fuzz.hpp"

void hw::fuzz(const std::string& bytes) {
  const auto message = connect::change_log::parse_message(bytes);
  const auto* change = std::get_if<connect::change_log::message::Change>(&message);
  if (change == nullptr) return;
  for (const auto& value : change->after)
    require(!value.text || bytes.find(*value.text) != std::string::npos, "a value is a part of its message");
}
