#include "live/rpc.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::live {
namespace {

constexpr std::size_t kLargestMessage = std::size_t{64} << 20U;
constexpr int kDeepestMessage = 64;
constexpr int kPollMilliseconds = 50;

[[noreturn]] void refuse_size() { throw RpcError(RpcCode::BadRequest, "a message may hold at most 64 MB"); }

std::size_t content_length(std::string_view headers) {
  for (const std::string& header : split(lower(headers), '\n')) {
    constexpr std::string_view kName = "content-length:";
    const auto length = header.starts_with(kName) ? parse_integer(trim(header.substr(kName.size()))) : std::nullopt;
    if (!length || *length < 0) continue;
    if (std::cmp_greater(*length, kLargestMessage)) refuse_size();
    return static_cast<std::size_t>(*length);
  }
  throw RpcError(RpcCode::Unparsed, "a message has no Content-Length");
}

}  // namespace

std::string failure_text(const std::exception& failure) {
  const auto* ours = dynamic_cast<const Failure*>(&failure);
  const bool has_help = ours != nullptr && !ours->diagnostic.help.empty();
  return redact(failure.what() + (has_help ? "; " + ours->diagnostic.help : ""));
}

Peer::Peer(Dialect dialect) : dialect_(dialect), output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  reader_ = std::jthread([this, process = Cancellation::current()](const std::stop_token& stop) {
    const CancellationScope scope(process);
    try {
      read_input(stop);
    } catch (const RpcError& lost_its_place) {
      refuse(nullptr, lost_its_place.code, lost_its_place.what());
    }
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    for (const auto& request : unanswered_) {
      if (interrupted()) request.second.cancel();
    }
    arrived_.notify_all();
  });
}

void Peer::read_input(const std::stop_token& stop) {
  std::string input;
  std::array<char, 1U << 16U> buffer{};
  while (!stop.stop_requested() && !interrupted()) {
    pollfd ready{STDIN_FILENO, POLLIN, 0};
    if (poll(&ready, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count <= 0) return;
    input.append(buffer.data(), static_cast<std::size_t>(count));
    while (const auto text = take_frame(input)) receive(*text);
  }
}

std::optional<std::string> Peer::take_frame(std::string& input) const {
  const std::string_view separator = dialect_.has_headers ? "\r\n\r\n" : "\n";
  const std::size_t end = input.find(separator);
  if (end == std::string::npos && input.size() > kLargestMessage) refuse_size();
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = dialect_.has_headers ? end + separator.size() : 0;
  const std::size_t length = dialect_.has_headers ? content_length(std::string_view(input).substr(0, end)) : end + 1;
  if (input.size() < start + length) return std::nullopt;
  std::string text = input.substr(start, length);
  input.erase(0, start + length);
  return text;
}

void Peer::receive(const std::string& text) {
  if (trim(text).empty()) return;
  const auto is_shallow = [](int depth, auto /*event*/, const auto& /*value*/) { return depth <= kDeepestMessage; };
  Json json = Json::parse(text, is_shallow, false);
  if (json.is_discarded()) return refuse(nullptr, RpcCode::Unparsed, "the message is not JSON");
  if (json.is_object() && !json.contains("method") && (json.contains("result") || json.contains("error"))) return;
  if (!json.is_object() || !json["method"].is_string())
    return refuse(json.is_object() ? json["id"] : Json(), RpcCode::BadRequest,
                  "a message is an object with a `method`");
  Message message;
  message.id = std::move(json["id"]);
  message.method = json["method"].get<std::string>();
  message.params = json["params"].is_object() ? std::move(json["params"]) : Json::object();
  const std::scoped_lock lock(mutex_);
  if (message.method == dialect_.cancel_method) {
    const auto request = unanswered_.find(message.params[std::string(dialect_.cancel_key)].dump());
    if (request != unanswered_.end()) request->second.cancel();
    return;
  }
  if (!message.id.is_null()) unanswered_.insert_or_assign(message.id.dump(), message.cancellation);
  inbox_.push_back(std::move(message));
  arrived_.notify_all();
}

std::optional<Message> Peer::next(std::chrono::milliseconds wait) {
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, wait, [&] { return !inbox_.empty() || is_woken_ || has_ended_; });
  if (inbox_.empty()) {
    if (wait.count() > 0) is_woken_ = false;
    return std::nullopt;
  }
  Message message = std::move(inbox_.front());
  inbox_.pop_front();
  return message;
}

bool Peer::has_ended() {
  const std::scoped_lock lock(mutex_);
  return has_ended_ && inbox_.empty();
}

void Peer::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  arrived_.notify_all();
}

void Peer::answer(const Message& request, const std::function<Json()>& work) {
  const CancellationScope scope(request.cancellation);
  try {
    throw_if_interrupted();
    Json result = work();
    throw_if_interrupted();
    send({{"id", request.id}, {"result", std::move(result)}});
  } catch (const RpcError& error) {
    refuse(request.id, error.code, redact(error.what()));
  } catch (const Json::exception& error) {
    refuse(request.id, RpcCode::BadParameters, "the parameters of " + request.method + " do not fit: " + error.what());
  } catch (const std::exception& failure) {
    if (!interrupted()) refuse(request.id, RpcCode::Failed, failure_text(failure));
    if (interrupted() && dialect_.answers_cancelled)
      refuse(request.id, RpcCode::Cancelled, "the request was cancelled");
  }
  const std::scoped_lock lock(mutex_);
  unanswered_.erase(request.id.dump());
}

void Peer::notify(std::string_view method, Json params) { send({{"method", method}, {"params", std::move(params)}}); }

void Peer::ask(std::string_view method, Json params) {
  send({{"id", ++asked_}, {"method", method}, {"params", std::move(params)}});
}

void Peer::refuse(const Json& id, RpcCode code, const std::string& message) {
  send({{"id", id}, {"error", {{"code", static_cast<int>(code)}, {"message", message}}}});
}

void Peer::send(Json message) {
  message["jsonrpc"] = "2.0";
  std::string text = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  text = dialect_.has_headers ? "Content-Length: " + std::to_string(text.size()) + "\r\n\r\n" + text : text + "\n";
  const std::scoped_lock lock(output_mutex_);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t count = write(output_.number(), rest.data(), rest.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return;  // the client is gone, and its input ends too
    pollfd ready{output_.number(), POLLOUT, 0};
    count < 0 ? void(poll(&ready, 1, kPollMilliseconds)) : rest.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace hw::live
