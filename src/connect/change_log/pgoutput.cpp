#include "connect/change_log/pgoutput.hpp"

#include <fmt/core.h>

#include "base/diagnostic.hpp"

namespace hw::connect::change_log {
namespace {

const Code kMalformedMessage{"HW2000", "PostgreSQL's log has a message that cannot be read",
                             "`load: changes` reads version 1 of the protocol of `pgoutput`. The server sent something "
                             "else, so nothing was written and the slot stays where it was."};

class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  Message read() {
    switch (const char kind = letter()) {
      case 'B': {
        const Lsn commit = number(8);
        take(8);
        return message::Begin{commit, word()};
      }
      case 'R':
        return relation();
      case 'I':
      case 'U':
      case 'D':
        return change(static_cast<message::Change::Kind>(kind));
      case 'T':
        return truncate();
      case 'C':
      case 'O':
      case 'Y':
        return message::Other{};
      default:
        refuse("is of an unknown kind");
    }
  }

 private:
  [[noreturn]] static void refuse(std::string_view why) {
    throw Failure(kMalformedMessage, fmt::format("a message of PostgreSQL's log {}", why));
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) refuse("ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  char letter() { return take(1)[0]; }

  std::uint64_t number(std::size_t bytes) {
    std::uint64_t value = 0;
    for (const char byte : take(bytes)) value = (value << 8U) | static_cast<unsigned char>(byte);
    return value;
  }

  std::uint32_t word() { return static_cast<std::uint32_t>(number(4)); }

  std::string_view name() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }

  message::Relation relation() {
    message::Relation described{word()};
    name();
    name();
    letter();
    described.attributes.resize(number(2));
    for (auto& attribute : described.attributes) {
      attribute.is_identity = (number(1) & 1U) != 0;
      attribute.name = name();
      attribute.type = word();
      word();
    }
    return described;
  }

  message::Tuple tuple() {
    message::Tuple values(number(2));
    for (auto& value : values) {
      const char form = letter();
      if (form != 't' && form != 'u' && form != 'n') refuse("has a value in an unknown form");
      if (form == 't') value.text = take(word());
      value.is_unchanged = form == 'u';
    }
    return values;
  }

  message::Change change(message::Change::Kind kind) {
    using enum message::Change::Kind;
    message::Change changed{kind, word()};
    char part = letter();
    if (kind != Insert && (part == 'K' || part == 'O')) {
      changed.before = tuple();
      if (kind == Delete) return changed;
      part = letter();
    }
    if (kind == Delete || part != 'N') refuse("lacks a row");
    changed.after = tuple();
    return changed;
  }

  message::Truncate truncate() {
    const std::uint32_t count = word();
    letter();
    message::Truncate truncated;
    while (truncated.relations.size() < count) truncated.relations.push_back(word());
    return truncated;
  }

  std::string_view rest_;
};

}  // namespace

std::string format_lsn(Lsn position) { return fmt::format("{:X}/{:X}", position >> 32U, position & 0xffffffffU); }

Message parse_message(std::string_view bytes) { return MessageReader(bytes).read(); }

}  // namespace hw::connect::change_log
