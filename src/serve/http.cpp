#include "serve/http.hpp"

#include <fmt/core.h>
#include <httplib.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "report/diagnostics.hpp"
#include "serve/page.hpp"

namespace hw::serve {
namespace {

const Code kCannotListen{"HW0920", "the explorer cannot listen on the port",
                         "`headwater serve` listens on 127.0.0.1. Another program has the port that `--port` names, "
                         "or this user may not use it. Without `--port`, a free one is chosen."};
const Code kRefused{"HW0921", "the explorer's API refused a request",
                    "A request must come from this machine by a loopback name, from the explorer's own page or from "
                    "no page, and carry the token that `headwater serve` printed when it started. Its body is at "
                    "most 1 MB. /api/openapi.json describes every route."};

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kUsualPort = 8040;
constexpr std::int64_t kLargestBody = 1 << 20;
constexpr const char* kJson = "application/json";

/// Through a provider, because cpp-httplib compresses any other body with Brotli's slowest setting.
void send(httplib::Response& response, std::string body, const char* type) {
  const auto kept = std::make_shared<const std::string>(std::move(body));
  response.set_content_provider(kept->size(), type, [kept](std::size_t from, std::size_t size, httplib::DataSink& to) {
    return from < kept->size() && to.write(kept->data() + from, std::min(size, kept->size() - from));
  });
}

void send_failure(httplib::Response& response, const std::exception& failure) {
  const auto* refusal = dynamic_cast<const Refusal*>(&failure);
  response.status = refusal != nullptr ? static_cast<int>(refusal->status) : 500;
  auto json = report::document();
  json["diagnostics"] = report::diagnostics_json({to_diagnostic(failure)});
  send(response, report::to_text(json, false), kJson);
}

/// Takes as long wherever the two differ.
bool same_secret(std::string_view a, std::string_view b) {
  unsigned difference = a.size() == b.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) difference |= static_cast<unsigned>(a[i] ^ b[i]);
  return difference == 0;
}

/// A page elsewhere can point a name of its own at 127.0.0.1. Any port passes, so that a tunnel works.
void check_caller(const httplib::Request& request) {
  static const std::regex kLocal(R"((127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?)", std::regex::icase);
  const auto host = request.get_header_value("Host");
  if (!std::regex_match(host, kLocal)) {
    throw Refusal(Status::Forbidden, "the Host is not this machine", "use 127.0.0.1 or localhost");
  }
  if (request.has_header("Origin") && !iequals(request.get_header_value("Origin"), "http://" + host)) {
    throw Refusal(Status::Forbidden, "the request comes from another site's page");
  }
}

void check_token(const httplib::Request& request, const std::string& token) {
  if (same_secret(request.get_header_value("Authorization"), "Bearer " + token)) return;
  throw Refusal(Status::Unauthorized, "the token is missing, or from an earlier start",
                "open the address that `headwater serve` printed");
}

/// cpp-httplib's own limit misses a body that is chunked, compressed or of no stated length.
void check_size(const httplib::Request& request) {
  const auto length = parse_integer(request.get_header_value("Content-Length"));
  if (!length || *length < 0 || request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding")) {
    throw Refusal(Status::LengthRequired, "a body needs a Content-Length, and no encoding");
  }
}

void respond(const ServerOptions& options, const httplib::Request& request, httplib::Response& response) {
  try {
    const Request plain{request.method, request.path, {request.params.begin(), request.params.end()}, request.body};
    send(response, options.answer(plain), kJson);
  } catch (const std::exception& failure) {
    send_failure(response, failure);
  }
}

/// Runs before any body is read, and answers all but a POST that may be read.
bool admit(const ServerOptions& options, const std::string& token, const httplib::Request& request,
           httplib::Response& response) {
  try {
    check_caller(request);
    if (request.method == "GET" && request.path == "/") {
      send(response, std::string(explorer_page()), "text/html; charset=utf-8");
      return false;
    }
    check_token(request, token);
    if (request.method == "POST") {
      check_size(request);
      return true;
    }
    respond(options, request, response);
  } catch (const std::exception& failure) {
    send_failure(response, failure);
  }
  return false;
}

/// Gives a JSON body to the errors that cpp-httplib raises by itself.
httplib::Server::HandlerResponse explain_error(const httplib::Request& /*request*/, httplib::Response& response) {
  if (response.has_header("Content-Type")) return httplib::Server::HandlerResponse::Unhandled;
  const auto status = static_cast<Status>(response.status);
  send_failure(response, Refusal(status, status == Status::TooLarge   ? "the request is over 1 MB"
                                         : status == Status::NotFound ? "there is no such route"
                                                                      : "the request is malformed"));
  return httplib::Server::HandlerResponse::Handled;
}

int bind_port(httplib::Server& server, std::optional<int> wanted) {
  // The default, SO_REUSEPORT, would let a second server share the port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  const int first = wanted.value_or(kUsualPort);
  if (first != 0 && server.bind_to_port(kLoopback, first)) return first;
  const int port = wanted.value_or(0) == 0 ? server.bind_to_any_port(kLoopback) : -1;
  if (port > 0) return port;
  throw Failure(kCannotListen, fmt::format("cannot listen on {}:{}", kLoopback, first), {},
                "stop what is using the port, or leave `--port` out");
}

}  // namespace

Refusal::Refusal(Status status, std::string message, std::string help)
    : Refusal(status, error(kRefused, std::move(message), {}, std::move(help))) {}

void listen(const ServerOptions& options) {
  using Handled = httplib::Server::HandlerResponse;
  const std::string token = random_id();
  httplib::Server server;
  // One request a connection, so that the unread body of a refused one is never taken for the next.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(1);
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(kLargestBody);
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"X-Content-Type-Options", "nosniff"}});
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    return admit(options, token, request, response) ? Handled::Unhandled : Handled::Handled;
  });
  server.Post("/api/[a-z.]{1,20}", httplib::Server::Handler(std::bind_front(respond, std::cref(options))));
  server.set_error_handler(httplib::Server::HandlerWithResponse(explain_error));

  const int port = bind_port(server, options.port);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const OnInterrupt stop([&, stopped = false]() mutable {
    if (!stopped && server.is_running()) {
      stopped = true;
      server.stop();
    }
  });
  options.on_ready(fmt::format("http://{}:{}", kLoopback, port), token);
  server.listen_after_bind();
}

}  // namespace hw::serve
