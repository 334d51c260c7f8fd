#include "watch/announcer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "report/json_values.hpp"
#include "report/run_json.hpp"

namespace hw::watch {
namespace {

constexpr std::size_t kMostRemembered = 10'000;

}  // namespace

Announcer::Announcer(const std::filesystem::path& root, Memory& memory, bool streams_json)
    : memory_(memory),
      streams_json_(streams_json),
      notifier_(root, [this](const Diagnostic& problem) { show(run::event::Message{problem}, ""); }) {}

void Announcer::use(std::shared_ptr<const Loaded> loaded) {
  loaded_ = std::move(loaded);
  const std::scoped_lock lock(mutex_);
  shown_.clear();
}

void Announcer::say(const std::string& event, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  const std::string time = format_instant(now());
  if (!streams_json_) return report::print_error(fmt::format("{}Z {}\n", time.substr(0, 19), printable(trim(text))));
  report::Json json = report::document();
  json.update({{"event", event}, {"time", time}, {"message", trim(text)}});
  report::print_document(report::to_text(json, false));
}

void Announcer::show(const Diagnostic& diagnostic) { show(run::event::Message{diagnostic}, ""); }

void Announcer::show(const run::Event& event, const std::string& run_id) {
  const std::scoped_lock lock(mutex_);
  if (shown_.size() > kMostRemembered) shown_.clear();
  const auto* message = std::get_if<run::event::Message>(&event);
  if (message != nullptr && message->diagnostic.severity != Severity::Error &&
      !shown_.insert(message->diagnostic.message).second) {
    return;
  }
  streams_json_ ? report::print_document(report::to_text(report::event_json(event, run_id), false)) : progress_(event);
}

void Announcer::raise(const Trouble& trouble, const std::string& message, const std::string& run_id) {
  if (memory_.troubles.emplace(trouble, message).second) alert(trouble.event, trouble, message, run_id);
}

void Announcer::clear(const Trouble& trouble, const std::string& run_id) {
  if (memory_.troubles.erase(trouble) > 0) alert("recovered", trouble, "", run_id);
}

void Announcer::alert(const std::string& event, const Trouble& trouble, const std::string& message,
                      const std::string& run_id) {
  const project::Settings& settings = loaded_->project.settings;
  const std::string subject =
      trouble.kind == "table" ? trouble.name : std::string(trim("the " + trouble.kind + " " + trouble.name));
  const std::string text = fmt::format("{} {}{}", subject, event == "overdue" ? "is overdue" : event,
                                       message.empty() ? "" : ": " + message.substr(0, message.find('\n')));
  say(event, text);
  report::Json json = report::document();
  json.update({{"event", event},
               {"was", event == "recovered" ? report::Json(trouble.event) : report::Json()},
               {"kind", trouble.kind},
               {"name", trouble.name},
               {"message", message},
               {"text", settings.name + ": " + text},
               {"project", settings.name},
               {"target", settings.target.name},
               {"run_id", run_id.empty() ? report::Json() : report::Json(run_id)},
               {"time", format_instant(now())}});
  for (const auto& alert : loaded_->watching().alerts) {
    if (contains_name(alert.when, event)) notifier_.send(resolve_alert(alert), report::to_text(json, false));
  }
}

}  // namespace hw::watch
