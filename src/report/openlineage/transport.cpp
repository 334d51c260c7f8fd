#include "report/openlineage/transport.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <csignal>
#include <cstdlib>
#include <regex>

#include "base/interrupt.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::report::openlineage {

const Code kNotSent{"HW1502", "OpenLineage events were not sent",
                    "With OPENLINEAGE_URL set, a run posts an event when each table starts and ends. A server that is "
                    "down or that refuses them never fails the run, and they are not sent later. `headwater lineage "
                    "--send` posts the lineage of the project as it is."};

namespace {

constexpr int kPostAttempts = 3;
constexpr std::chrono::seconds kPostTimeout{5};
constexpr std::chrono::milliseconds kPostPause{200};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return std::string(trim(value != nullptr ? value : ""));
}

struct Refusal {
  std::string reason;
  /// It lies with this event, so the next one is worth sending.
  bool is_of_event = false;
};

std::optional<Refusal> post(httplib::Client& client, const std::string& path, const std::string& event) {
  for (int attempt = 1;; ++attempt) {
    const httplib::Result result = client.Post(path, event, "application/json");
    const int status = result ? result->status : 0;
    if (status / 100 == 2) return std::nullopt;
    const bool may_pass = status == 0 || status == 429 || status >= 500;
    if (may_pass && attempt < kPostAttempts && !interrupted()) {
      std::this_thread::sleep_for(kPostPause * attempt);
      continue;
    }
    if (!result) return Refusal{fmt::format("it did not answer ({})", httplib::to_string(result.error()))};
    return Refusal{fmt::format("it answered with status {}", status), status == 400 || status == 413 || status == 422};
  }
}

}  // namespace

bool has_server() { return !variable("OPENLINEAGE_URL").empty() && !iequals(variable("OPENLINEAGE_DISABLED"), "true"); }

Transport::Transport() : key_(variable("OPENLINEAGE_API_KEY")) {
  register_secret(key_);
  if (!has_server()) {
    throw Failure(kNotSent, "there is no OpenLineage server to send to", {},
                  "set OPENLINEAGE_URL, and unset OPENLINEAGE_DISABLED");
  }
  const std::string url = variable("OPENLINEAGE_URL");
  std::smatch parts;
  const std::regex form(R"((https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?)((?:/[^\s?#@]*?)?)/*)");
  // It is not quoted, since it may hold a password.
  if (url.size() > 2000 || !std::regex_match(url, parts, form)) {
    throw Failure(kNotSent, "OPENLINEAGE_URL is not of the form http[s]://HOST[:PORT][/PATH]", {},
                  "correct it, and put any key in OPENLINEAGE_API_KEY");
  }
  origin_ = parts[1];
  std::string endpoint = variable("OPENLINEAGE_ENDPOINT");
  endpoint.erase(0, endpoint.find_first_not_of('/'));
  const std::string base = parts[2];
  path_ = (base == "/" ? "" : base) + "/" + (endpoint.empty() ? "api/v1/lineage" : endpoint);
  thread_ = std::thread([this, cancellation = Cancellation::current()] {
    const CancellationScope scope(cancellation);
    try {
      work();
    } catch (const std::exception& fault) {  // as for https, where the library was built without it
      first_fault_ = fault.what();
      while (next()) ++lost_;
    }
  });
}

void Transport::send(std::string event) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(event));
  changed_.notify_one();
}

std::optional<std::string> Transport::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_closed_ || !queue_.empty(); });
  if (queue_.empty()) return std::nullopt;
  std::string event = std::move(queue_.front());
  queue_.pop_front();
  return event;
}

void Transport::work() {
  // A server that hangs up in the middle of a request would otherwise end the program.
  sigset_t broken;
  sigemptyset(&broken);
  sigaddset(&broken, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken, nullptr);

  httplib::Client client(origin_);
  client.set_keep_alive(true);
  client.set_tcp_nodelay(true);
  client.set_connection_timeout(kPostTimeout);
  client.set_read_timeout(kPostTimeout);
  client.set_write_timeout(kPostTimeout);
  if (!key_.empty()) client.set_bearer_token_auth(key_);
  bool has_given_up = false;
  while (const auto event = next()) {
    const auto refusal = has_given_up ? Refusal{} : post(client, path_, *event);
    if (!refusal) continue;
    if (lost_++ == 0) first_fault_ = refusal->reason;
    has_given_up = !refusal->is_of_event;
  }
}

std::optional<Diagnostic> Transport::finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
  if (lost_ == 0) return std::nullopt;
  return error(
      kNotSent,
      fmt::format("{} did not reach {}{}: {}", count_of(lost_, "OpenLineage event"), origin_, path_, first_fault_), {},
      "check the server, OPENLINEAGE_URL and OPENLINEAGE_API_KEY");
}

}  // namespace hw::report::openlineage
