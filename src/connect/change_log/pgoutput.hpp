#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// The messages of PostgreSQL's `pgoutput` plug-in, in version 1 of its protocol.
namespace hw::connect::change_log {

/// A position in the server's log.
using Lsn = std::uint64_t;
using Oid = std::uint32_t;

/// "16/B374D848".
std::string format_lsn(Lsn position);

namespace message {

struct Begin {
  Lsn commit = 0;  ///< where its commit record starts
  std::uint32_t xid = 0;
};

/// A relation's columns, as the changes that follow have them.
struct Relation {
  struct Attribute {
    std::string name;
    Oid type = 0;
    bool is_identity = false;
  };

  Oid oid = 0;
  std::vector<Attribute> attributes;
};

/// It points into the message.
struct Value {
  std::optional<std::string_view> text;
  /// A large value that an update left as it was, and so is not sent.
  bool is_unchanged = false;
};
using Tuple = std::vector<Value>;

struct Change {
  enum class Kind : char { Insert = 'I', Update = 'U', Delete = 'D' };

  Kind kind = Kind::Insert;
  Oid relation = 0;
  /// Only its identity has values. Empty for an insert, and for an update that left the identity alone.
  Tuple before;
  Tuple after;
};

struct Truncate {
  std::vector<Oid> relations;
};

/// A commit, an origin or a type.
struct Other {};

}  // namespace message

using Message = std::variant<message::Other, message::Begin, message::Relation, message::Change, message::Truncate>;

/// Throws a Failure where it is malformed, or of an unknown kind.
Message parse_message(std::string_view bytes);

}  // namespace hw::connect::change_log
