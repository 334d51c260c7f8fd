#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/diagnostic.hpp"

namespace hw::serve {

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::string body;
};

enum class Status {
  BadRequest = 400,
  Unauthorized = 401,
  Forbidden = 403,
  NotFound = 404,
  WrongMethod = 405,
  LengthRequired = 411,
  TooLarge = 413,
  Unprocessable = 422,
};

/// The request is at fault. Any other exception is answered with status 500.
class Refusal : public Failure {
 public:
  Refusal(Status status, std::string message, std::string help = "");
  Refusal(Status status, Diagnostic diagnostic) : Failure(std::move(diagnostic)), status(status) {}

  Status status;
};

struct ServerOptions {
  /// Nothing for the usual port, or a free one where that is taken. 0 for a free one.
  std::optional<int> port;
  /// Called once requests are accepted.
  std::function<void(const std::string& origin, const std::string& token)> on_ready;
  /// The JSON text for a request under /api/ that passed every guard. Called from several threads.
  std::function<std::string(const Request&)> answer;
};

/// Serves the explorer and its API on loopback until the user interrupts.
void listen(const ServerOptions& options);

}  // namespace hw::serve
