#include "engines/flink/rest.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "engines/flink/values.hpp"

namespace hw::engines::flink {

const Code kUnreachable{
    "HW2105", "a Flink cluster cannot be reached",
    "Headwater submits and lists jobs through the SQL gateway at `url`. It reads their checkpoints and failures from "
    "the "
    "job manager, at the address that the gateway has for it, or else at `jobmanager`. Jobs go on running meanwhile."};

const Code kRefused{"HW2106", "Flink refused a request",
                    "The message is Flink's own. The cluster needs Flink's Kafka connector for SQL, a free slot, and "
                    "folders for checkpoints and savepoints. `headwater deploy --dry-run` prints the statements."};

namespace {

constexpr std::chrono::seconds kConnectionTimeout{10};
constexpr std::chrono::seconds kReplyTimeout{60};
constexpr std::size_t kLongestReason = 400;

/// While it lives, a server that hangs up in the middle of a request does not end the program.
class NoBrokenPipe {
 public:
  NoBrokenPipe() {
    sigemptyset(&broken_);
    sigaddset(&broken_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_, &before_);
  }
  ~NoBrokenPipe() {
    const timespec no_wait{};
    sigtimedwait(&broken_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }
  NoBrokenPipe(const NoBrokenPipe&) = delete;
  NoBrokenPipe& operator=(const NoBrokenPipe&) = delete;

 private:
  sigset_t broken_{};
  sigset_t before_{};
};

}  // namespace

Rest::Rest(Address address, std::string description, Span span, std::string help)
    : address_(std::move(address)),
      description_(std::move(description)),
      span_(std::move(span)),
      help_(std::move(help)) {}

nlohmann::json Rest::call(const char* method, const std::string& path, const std::string& body,
                          bool may_be_absent) const {
  const NoBrokenPipe guard;
  httplib::Client client(address_.origin);
  client.set_connection_timeout(kConnectionTimeout);
  client.set_read_timeout(kReplyTimeout);
  client.set_write_timeout(kReplyTimeout);
  if (!address_.user.empty()) client.set_basic_auth(address_.user, address_.password);
  httplib::Request request;
  request.method = method;
  request.path = address_.path + path;
  request.body = body;
  request.set_header("Content-Type", "application/json");
  const httplib::Result result = client.send(request);
  const auto unreachable = [&](const std::string& how) {
    return Failure(kUnreachable, fmt::format("{} at {}{} {}", description_, address_.origin, address_.path, how), span_,
                   help_);
  };
  if (!result) throw unreachable(fmt::format("did not answer ({})", httplib::to_string(result.error())));
  nlohmann::json reply = nlohmann::json::parse(result->body, nullptr, false);
  if (!reply.is_object())
    throw unreachable(fmt::format("answered with status {}, and not as Flink does", result->status));
  if (result->status / 100 == 2) return reply;
  if (result->status == 404 && may_be_absent) return nullptr;
  const nlohmann::json& errors = reply["errors"];
  if (result->status == 404 || !errors.is_array() || errors.empty() || !errors.back().is_string())
    throw unreachable(fmt::format("answered with status {}", result->status));
  throw Failure(kRefused, fmt::format("{} says: {}", description_, root_cause(errors.back())));
}

nlohmann::json Rest::get(const std::string& path) const { return call("GET", path, "", false); }

nlohmann::json Rest::find(const std::string& path) const { return call("GET", path, "", true); }

nlohmann::json Rest::post(const std::string& path, const nlohmann::json& body) const {
  return call("POST", path, body.dump(), false);
}

void Rest::patch(const std::string& path) const { static_cast<void>(call("PATCH", path, "{}", false)); }

void Rest::discard(const std::string& path) const noexcept {
  try {
    static_cast<void>(call("DELETE", path, "", true));
  } catch (const std::exception&) {
    return;  // the server lets it expire
  }
}

std::string root_cause(const std::string& trace) {
  const std::string text = redact(trace);
  const std::string mark = "For input string: '" + std::string(kFailureMark);
  std::string_view cause = text;
  if (const auto own = cause.rfind(mark); own != std::string_view::npos) {
    cause.remove_prefix(own + mark.size());
    cause = cause.substr(0, cause.find("'. Invalid character found"));
  } else {
    constexpr std::string_view kCausedBy = "\nCaused by: ";
    if (const auto last = cause.rfind(kCausedBy); last != std::string_view::npos)
      cause.remove_prefix(last + kCausedBy.size());
    cause = cause.substr(0, cause.find("\n\tat "));
  }
  return printable(
      trim(cause.size() > kLongestReason ? cause.substr(0, character_start(cause, kLongestReason)) : cause));
}

}  // namespace hw::engines::flink
