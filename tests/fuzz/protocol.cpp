#include "connect/process/message.hpp"
#include "connect/process/process_connector.hpp"
#include "connect/process/staging.hpp"
#include "fuzz.hpp"

/// One line from a connector, read as each kind of answer.
void hw::fuzz(const std::string& bytes) {
  using connect::Message;
  static const Code kFailed{"HW0601", "", ""};
  const auto message = connect::parse_message(bytes);
  if (!message) return;
  connect::describe_error(kFailed, *message);
  if (message->contains("columns")) {
    try {
      const Columns columns = connect::parse_columns(message->at("columns"));
      require(same_shape(connect::parse_columns(connect::columns_message(columns)), columns), "columns read back");
    } catch (const Message::exception&) {
      return;  // the caller reports it as a breach of the protocol
    }
  }
  connect::process_connector("fuzzed", "fuzzed", *message, {});
}
