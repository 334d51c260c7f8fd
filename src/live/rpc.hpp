#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>

#include "base/child.hpp"
#include "base/interrupt.hpp"
#include "report/output.hpp"

/// JSON-RPC 2.0 on standard input and output.
namespace hw::live {

using report::Json;

enum class RpcCode {
  Unparsed = -32700,
  BadRequest = -32600,
  NoSuchMethod = -32601,
  BadParameters = -32602,
  NotInitialized = -32002,
  Cancelled = -32800,
  Failed = -32803,
};

class RpcError : public std::runtime_error {
 public:
  RpcError(RpcCode code, const std::string& message) : std::runtime_error(message), code(code) {}

  RpcCode code;
};

struct Message {
  Json id;  ///< null for a notification
  std::string method;
  Json params;
  Cancellation cancellation;
};

/// How a protocol frames its messages and cancels a request.
struct Dialect {
  bool has_headers = false;  ///< or else each message is a line
  std::string_view cancel_method;
  std::string_view cancel_key;
  bool answers_cancelled = false;
};

/// A failure's message and help, on one line and without secrets.
std::string failure_text(const std::exception& failure);

/// The client. It is read on a thread of its own, so that a cancellation reaches the request that is being answered.
/// From its construction on, whatever else is printed goes to standard error. Only `next` is for one thread alone.
class Peer {
 public:
  explicit Peer(Dialect dialect);

  /// Nothing after `wait`, after `wake`, and once the input has ended.
  std::optional<Message> next(std::chrono::milliseconds wait);
  [[nodiscard]] bool has_ended();
  void wake();

  /// Sends the result of `work`, which runs under the request's cancellation, or the error that it throws.
  void answer(const Message& request, const std::function<Json()>& work);
  void notify(std::string_view method, Json params);
  /// The client's answer is dropped.
  void ask(std::string_view method, Json params);

 private:
  void read_input(const std::stop_token& stop);
  /// Moves the first whole message out of `input`.
  std::optional<std::string> take_frame(std::string& input) const;
  void receive(const std::string& text);
  void refuse(const Json& id, RpcCode code, const std::string& message);
  void send(Json message);

  Dialect dialect_;
  Descriptor output_;
  std::mutex output_mutex_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> inbox_;
  std::map<std::string, Cancellation> unanswered_;
  std::atomic<std::int64_t> asked_ = 0;
  bool is_woken_ = false;
  bool has_ended_ = false;
  std::jthread reader_;
};

}  // namespace hw::live
