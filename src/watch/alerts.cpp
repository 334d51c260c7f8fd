#include "watch/alerts.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "base/child.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::watch {
namespace {

const Code kNotAlerted{"HW2022", "an alert cannot be sent",
                       "An alert's `command` gets the event as JSON on its input, and must exit with 0 within 30 "
                       "seconds. Its `url` gets a POST, and must answer with a status of 2xx. One that fails is tried "
                       "eight times, over two minutes."};

constexpr int kMostAttempts = 8;
constexpr std::chrono::seconds kCommandTime{30};
constexpr std::chrono::seconds kRequestTime{5};
constexpr std::chrono::seconds kLastChance{5};

/// Why it did not arrive, if it did not.
std::optional<std::string> deliver(const Recipient& recipient, const std::string& event,
                                   const std::filesystem::path& folder) {
  try {
    if (recipient.command.empty()) {
      httplib::Client client(recipient.origin);
      client.set_connection_timeout(kRequestTime);
      client.set_read_timeout(kRequestTime);
      client.set_write_timeout(kRequestTime);
      const httplib::Headers headers(recipient.headers.begin(), recipient.headers.end());
      const httplib::Result result = client.Post(recipient.path, headers, event, "application/json");
      if (result && result->status / 100 == 2) return std::nullopt;
      return result ? fmt::format("{} answered with status {}", recipient.origin, result->status)
                    : fmt::format("{} did not answer ({})", recipient.origin, httplib::to_string(result.error()));
    }
    Child child({recipient.command, folder});
    child.send(event);
    child.close_input();
    const auto result = child.wait(kCommandTime);
    if (result && result->status == 0) return std::nullopt;
    return fmt::format(
        "{} {}", recipient.command[0],
        result ? fmt::format("{}: {}", describe_status(result->status), trim(result->err)) : "did not end");
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace

Recipient resolve_alert(const project::AlertSpec& alert) {
  Recipient recipient;
  const auto secret = [](const project::ConfigValue& value) {
    const std::regex reference(R"(\$\{(\w+))");
    for (std::sregex_iterator found(value.text.begin(), value.text.end(), reference), end; found != end; ++found) {
      if (const char* text = std::getenv((*found)[1].str().c_str())) register_secret(text);
    }
    return project::expand_environment(value);
  };
  for (const auto& word : alert.command)
    recipient.command.push_back(recipient.command.empty() ? project::expand_environment(word) : secret(word));
  for (const auto& [name, value] : alert.headers) recipient.headers[name.value] = secret(value);
  if (!alert.url) return recipient;
  const std::string url = secret(*alert.url);
  std::smatch parts;
  const std::regex form(R"((https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?)(/[^\s#]*)?)");
  if (url.size() > 2000 || !std::regex_match(url, parts, form)) {
    throw Failure(kNotAlerted, "an alert's `url` is not of the form http[s]://HOST[:PORT][/PATH]", alert.url->span,
                  "correct it, and put any key in `headers`");
  }
  recipient.origin = parts[1];
  recipient.path = parts[2].matched ? parts[2].str() : "/";
  return recipient;
}

Notifier::Notifier(std::filesystem::path folder, std::function<void(const Diagnostic&)> on_problem)
    : folder_(std::move(folder)), on_problem_(std::move(on_problem)), thread_([this] { work(); }) {}

Notifier::~Notifier() {
  {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, kLastChance, [this] { return queue_.empty(); });
    is_closed_ = true;
    changed_.notify_all();
  }
  cancellation_.cancel();
  thread_.join();
}

void Notifier::send(Recipient recipient, std::string event) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back({std::move(recipient), std::move(event)});
  changed_.notify_all();
}

std::list<Notifier::Letter>::iterator Notifier::next_due() {
  for (auto letter = queue_.begin(); letter != queue_.end(); ++letter) {
    const auto is_before_it = [&](const Letter& other) {
      const Recipient& own = letter->recipient;
      return other.recipient.command == own.command && other.recipient.origin == own.origin &&
             other.recipient.path == own.path;
    };
    const bool is_due = is_closing_ || letter->due <= std::chrono::steady_clock::now();
    if (is_due && std::none_of(queue_.begin(), letter, is_before_it)) return letter;
  }
  return queue_.end();
}

void Notifier::work() {
  const CancellationScope scope(cancellation_);
  std::unique_lock lock(mutex_);
  while (!is_closed_) {
    const auto letter = next_due();
    if (letter == queue_.end()) {
      changed_.wait_for(lock, std::chrono::seconds(1));
      continue;
    }
    lock.unlock();
    const auto fault = deliver(letter->recipient, letter->event, folder_);
    lock.lock();
    letter->due =
        std::chrono::steady_clock::now() + std::chrono::seconds(1U << static_cast<unsigned>(letter->attempts));
    const bool is_last = ++letter->attempts == kMostAttempts || is_closing_;
    if (fault && (is_last || letter->attempts == 1)) {
      on_problem_(warning(kNotAlerted,
                          fmt::format("an alert {}: {}", is_last ? "was given up" : "will be sent again", *fault)));
    }
    if (!fault || is_last) queue_.erase(letter);
    changed_.notify_all();
  }
}

}  // namespace hw::watch
