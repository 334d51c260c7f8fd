#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/child.hpp"
#include "base/diagnostic.hpp"
#include "base/install.hpp"
#include "base/time.hpp"

namespace hw::connect {

using Message = nlohmann::json;

/// A program that speaks the protocol of docs/connector-protocol.md.
struct Peer {
  std::string name;  ///< as messages call it: "the connector `delta`"
  ProcessSpec process;
  /// How long it may stay silent during a request. Nothing for ever.
  std::optional<Duration> idle_timeout;
  std::string timeout_help;
  /// Turns an `error` message into a diagnostic. The default is `describe_error`.
  std::function<Diagnostic(const Message& error)> explain;
};

/// The message, help and details of an `error` message.
Diagnostic describe_error(const Code& code, const Message& error);

/// The peer said something that the protocol does not allow.
[[noreturn]] void break_protocol(const std::string& peer, const std::string& what);

/// Whether a peer crashed, hung or broke the protocol, as against reporting an error.
bool is_misbehaviour(const Diagnostic& failure);

/// Is asked again and again whether to give up a request. It is told whether the peer has reported progress on it.
using Cancel = std::function<bool(bool progressed)>;

/// One run of a peer. A crash, a hang or garbage ends it, and throws a Failure.
class Session {
 public:
  explicit Session(Peer peer);
  /// Gives the peer a few seconds to end by itself.
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// The result of a request. Throws a TransientFailure or a Failure for an `error`, and Interrupted after Ctrl-C
  /// or once `cancel` says so.
  Message call(const std::string& method, const Message& params, const Cancel& cancel = {});

  [[nodiscard]] bool has_ended() const { return ended_; }
  /// The last lines of its standard error, redacted.
  [[nodiscard]] std::vector<std::string> printed(std::size_t lines) const;

 private:
  Message next_message(const Cancel& cancel);
  void expect_hello(const Cancel& cancel);
  [[noreturn]] void end_with(Diagnostic diagnostic);
  [[noreturn]] void reject(const std::string& what);

  Peer peer_;
  Child child_;
  int last_id_ = 0;
  bool progressed_ = false;
  bool ended_ = false;
};

}  // namespace hw::connect
