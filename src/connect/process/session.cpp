#include "connect/process/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "connect/connector.hpp"
#include "connect/process/message.hpp"

namespace hw::connect {
namespace {

const Code kFailed{"HW0601", "an outside connector failed",
                   "A connector from a package reported an error. The message is the connector's own. An error that "
                   "it marks as transient is tried again."};
const Code kCrashed{"HW0602", "a connector or a Python model crashed",
                    "The process ended before it answered. The notes hold the last lines that it printed. Signal 9 "
                    "usually means that the machine ran out of memory."};
const Code kHung{"HW0603", "a connector or a Python model went silent",
                 "The process reported no progress for too long, so it was stopped. A connection's `idle_timeout` "
                 "sets the limit for a connector, and HEADWATER_MODEL_TIMEOUT sets one for Python models."};
const Code kProtocol{"HW0604", "a connector broke the protocol",
                     "A connector's standard output must hold only the protocol's messages, one JSON object to a "
                     "line, and its logs belong on standard error. This is a fault in the connector."};

constexpr int kProtocolVersion = 1;
constexpr std::size_t kLinesShown = 12;
constexpr std::chrono::seconds kGrace{3};
constexpr std::chrono::milliseconds kPoll{50};

/// Redacted before it is cut, so that no part of a secret is left.
std::string excerpt(std::string_view text, std::size_t size) {
  const std::string safe = redact(text);
  return safe.size() <= size ? safe : safe.substr(0, size) + "…";
}

std::string text_of(const Message& message, const char* key) {
  return message.contains(key) && message[key].is_string() ? message[key].get<std::string>() : "";
}

}  // namespace

Diagnostic describe_error(const Code& code, const Message& error) {
  constexpr std::size_t kLongest = 4000;
  Diagnostic diagnostic =
      hw::error(code, excerpt(text_of(error, "message"), kLongest), {}, excerpt(text_of(error, "help"), kLongest));
  for (const auto& detail : error.value("details", Message::array())) {
    if (detail.is_string()) diagnostic.notes.push_back(excerpt(detail.get<std::string>(), kLongest));
  }
  return diagnostic;
}

void break_protocol(const std::string& peer, const std::string& what) {
  throw Failure(kProtocol, fmt::format("{} broke the protocol: {}", peer, what));
}

bool is_misbehaviour(const Diagnostic& failure) {
  return failure.code == &kCrashed || failure.code == &kHung || failure.code == &kProtocol;
}

Session::Session(Peer peer) : peer_(std::move(peer)), child_(peer_.process) {
  if (peer_.explain) return;
  peer_.explain = [this](const Message& error) {
    Diagnostic diagnostic = describe_error(kFailed, error);
    diagnostic.message = fmt::format("{} failed: {}", peer_.name, diagnostic.message);
    return diagnostic;
  };
}

Session::~Session() {
  child_.close_input();
  try {
    child_.wait(kGrace);
  } catch (const Interrupted&) {
    child_.stop(kGrace);
  }
}

std::vector<std::string> Session::printed(std::size_t lines) const {
  std::vector<std::string> all = split(redact(child_.errors()), '\n');
  std::erase_if(all, [](const std::string& line) { return trim(line).empty(); });
  all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(std::min(lines, all.size())));
  for (auto& line : all) line = excerpt(line, 500);
  return all;
}

void Session::end_with(Diagnostic diagnostic) {
  ended_ = true;
  child_.stop(kGrace);
  for (const auto& line : printed(kLinesShown)) diagnostic.notes.push_back("it printed: " + line);
  throw Failure(std::move(diagnostic));
}

void Session::reject(const std::string& what) {
  end_with(error(kProtocol, fmt::format("{} broke the protocol: {}", peer_.name, what), {},
                 "standard output is for the protocol's messages alone; logs belong on standard error"));
}

Message Session::next_message(const Cancel& cancel) {
  using Kind = Child::Reading::Kind;
  for (const Stopwatch silence;;) {
    if (interrupted() || (cancel && cancel(progressed_))) throw Interrupted();
    const auto [kind, line] = child_.read_line(kPoll);
    if (kind == Kind::TooLong) reject("it wrote a line of over 16 MB");
    if (kind == Kind::Closed) {
      const auto end = child_.wait(kGrace);
      const std::string how = end ? describe_status(end->status) : "closed its output";
      end_with(error(kCrashed, fmt::format("{} {} before it answered", peer_.name, how)));
    }
    if (kind == Kind::Line && !trim(line).empty()) {
      if (auto message = parse_message(line)) return std::move(*message);
      reject(fmt::format("it wrote `{}`, which is not a JSON object", printable(excerpt(line, 120))));
    }
    if (peer_.idle_timeout && silence.seconds() > static_cast<double>(peer_.idle_timeout->count())) {
      const auto limit = format_duration(*peer_.idle_timeout);
      end_with(error(kHung, fmt::format("{} made no progress for {}, and was stopped", peer_.name, limit), {},
                     peer_.timeout_help));
    }
  }
}

void Session::expect_hello(const Cancel& cancel) {
  const Message hello = next_message(cancel);
  if (text_of(hello, "type") != "hello" || !hello.contains("protocol")) reject("its first message is not `hello`");
  if (hello["protocol"] == kProtocolVersion) return;
  end_with(error(kProtocol,
                 fmt::format("{} speaks protocol {}, and this version of Headwater speaks protocol {}", peer_.name,
                             excerpt(hello["protocol"].dump(), 20), kProtocolVersion),
                 {}, "upgrade whichever is older"));
}

Message Session::call(const std::string& method, const Message& params, const Cancel& cancel) {
  try {
    progressed_ = false;
    if (last_id_ == 0) expect_hello(cancel);
    const Message request{{"id", ++last_id_}, {"method", method}, {"params", params}};
    child_.send_line(request.dump(-1, ' ', false, Message::error_handler_t::replace));
    Message reply = next_message(cancel);
    for (; text_of(reply, "type") == "progress"; reply = next_message(cancel)) progressed_ = true;

    const std::string type = text_of(reply, "type");
    if (type != "result" && type != "error") reject(fmt::format("it wrote `{}`", excerpt(reply.dump(), 120)));
    if (reply["id"] != last_id_) reject(fmt::format("its answer to `{}` has the wrong `id`", method));
    if (type == "result" && !reply["result"].is_object()) reject(fmt::format("`{}` has no `result`", method));
    if (type == "result") return std::move(reply["result"]);
    if (reply["transient"] == true) throw TransientFailure(peer_.explain(reply));
    throw Failure(peer_.explain(reply));
  } catch (const Interrupted&) {
    ended_ = true;
    child_.stop(kGrace);
    throw;
  }
}

}  // namespace hw::connect
