#include "watch/monitor.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "report/json_values.hpp"

namespace hw::watch {
namespace {

const Code kNoMonitor{"HW2024", "health and metrics cannot be served",
                      "The address of `watch --host` and `--port` is in use, or is not one of this machine's."};

/// Prometheus's text format.
class Metrics {
 public:
  void start(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("headwater_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  void add(const std::map<std::string, std::string>& labels, double value) {
    std::vector<std::string> pairs;
    for (const auto& [label, text] : labels) {
      const std::string escaped = replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
      pairs.push_back(fmt::format("{}=\"{}\"", label, escaped));
    }
    text_ += fmt::format("{}{{{}}} {}\n", name_, join(pairs, ","), value);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

std::string metrics_text(const Figures& figures) {
  Metrics metrics;
  metrics.start("ticks_total", "counter", "The times that a schedule came due, by outcome.");
  for (const auto& [name, own] : figures.schedules) {
    for (const auto& [outcome, count] : own.ticks)
      metrics.add({{"schedule", name}, {"outcome", outcome}}, static_cast<double>(count));
  }
  metrics.start("last_tick_seconds", "gauge", "How long the latest took.");
  for (const auto& [name, own] : figures.schedules) metrics.add({{"schedule", name}}, own.last_seconds);
  metrics.start("current_timestamp_seconds", "gauge", "When all of a schedule's tables were last current.");
  for (const auto& [name, own] : figures.schedules) {
    if (own.last_current)
      metrics.add({{"schedule", name}}, std::chrono::duration<double>(own.last_current->time_since_epoch()).count());
  }
  metrics.start("troubles", "gauge", "How many things have failed or are overdue, and have not recovered.");
  for (const char* event : {"failed", "overdue"}) {
    const auto is_it = [&](const auto& entry) { return entry.first.event == event; };
    metrics.add({{"event", event}}, static_cast<double>(std::ranges::count_if(figures.troubles, is_it)));
  }
  const auto of_slots = [&](std::string_view name, std::string_view help,
                            std::optional<std::int64_t> run::SlotState::* bytes) {
    metrics.start(name, "gauge", help);
    for (const auto& slot : figures.slots) {
      if (slot.*bytes) metrics.add({{"connection", slot.connection}}, static_cast<double>(*(slot.*bytes)));
    }
  };
  of_slots("slot_lag_bytes", "The log that a replication slot has not passed.", &run::SlotState::lag_bytes);
  of_slots("slot_retained_bytes", "The log that the server keeps for it.", &run::SlotState::retained_bytes);
  return redact(metrics.text());
}

/// Messages stay out, since they may quote rows.
std::string health_text(const Figures& figures) {
  report::Json json = report::document();
  json["status"] = figures.troubles.empty() ? "ok" : "failing";
  json["troubles"] = report::array_of(figures.troubles, [](const auto& entry) {
    return report::Json{{"event", entry.first.event}, {"kind", entry.first.kind}, {"name", entry.first.name}};
  });
  return report::to_text(json);
}

}  // namespace

struct Monitor::Parts {
  Figures latest() {
    const std::scoped_lock lock(mutex);
    return figures;
  }

  httplib::Server server;
  int port = 0;
  std::mutex mutex;
  Figures figures;
  std::thread thread;
};

Monitor::Monitor(const std::string& host, int port) : parts_(std::make_unique<Parts>()) {
  httplib::Server& server = parts_->server;
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(1);
  server.set_payload_max_length(0);
  // The default, SO_REUSEPORT, would let a second server share the port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.Get("/health", [this](const httplib::Request& /*request*/, httplib::Response& response) {
    const Figures figures = parts_->latest();
    response.status = figures.troubles.empty() ? 200 : 503;
    response.set_content(health_text(figures), "application/json");
  });
  server.Get("/metrics", [this](const httplib::Request& /*request*/, httplib::Response& response) {
    response.set_content(metrics_text(parts_->latest()), "text/plain; version=0.0.4");
  });
  parts_->port = port == 0 ? server.bind_to_any_port(host) : server.bind_to_port(host, port) ? port : -1;
  if (parts_->port <= 0)
    throw Failure(kNoMonitor, fmt::format("cannot listen on {}:{}", host, port), {}, "choose another --port or --host");
  parts_->thread = std::thread([&server] { server.listen_after_bind(); });
  // Until then it could not be stopped.
  while (!server.is_running()) std::this_thread::yield();
}

Monitor::~Monitor() {
  parts_->server.stop();
  parts_->thread.join();
}

int Monitor::port() const { return parts_->port; }

void Monitor::publish(const Figures& figures) {
  const std::scoped_lock lock(parts_->mutex);
  parts_->figures = figures;
}

}  // namespace hw::watch
