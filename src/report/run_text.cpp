#include "report/run_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "report/diagnostics.hpp"

namespace hw::report {
namespace {

namespace event = run::event;
using run::Status;

constexpr std::size_t kBarWidth = 20;
constexpr std::size_t kLongestActivity = 40;

std::string how_maintained(const run::Maintenance& maintenance) {
  return maintenance.why_in_full ? "in full, " + maintenance.explanation() : "a slice";
}

std::string details(const run::NodeResult& result) {
  if (result.status == Status::Blocked) return join(result.reasons, "; ");
  std::vector<std::string> parts;
  if (result.windows) parts.push_back(count_of(*result.windows, "window"));
  if (const auto& maintenance = result.maintenance) {
    parts.push_back(fmt::format("{}: {} added, {} removed", how_maintained(*maintenance),
                                count_of(maintenance->rows_added, "row"),
                                split(count_of(maintenance->rows_removed, "row"), ' ').front()));
  } else if (result.rows) {
    parts.push_back(count_of(*result.rows, "row"));
  }
  const auto passed = std::ranges::count(result.tests, "passed", &lake::TestResult::status);
  if (passed > 0) parts.push_back(count_of(passed, "test") + " passed");
  for (const auto& sink : result.sinks) {
    parts.push_back(fmt::format("{} {} {}", sink.connection, sink.entity, sink.status));
  }
  parts.push_back(fmt::format("{:.2f} s", result.seconds));
  return join(parts, ", ");
}

std::size_t stale_count(const run::Plan& plan) {
  return std::ranges::count_if(plan.nodes, [](const run::PlannedNode& node) { return !node.reasons.empty(); });
}

std::string why_overdue(const run::PlannedNode& node) {
  const std::string past = "it is past its freshness of " + format_duration(*node.freshness);
  if (!node.fresh_at)
    return node.freshness_column ? fmt::format("{}, with no `{}`", past, *node.freshness_column) : past;
  const std::string time = format_instant(*node.fresh_at).substr(0, 19) + "Z";
  return node.freshness_column ? fmt::format("{}: its newest `{}` is {}", past, *node.freshness_column, time)
                               : fmt::format("{}: it was last found current at {}", past, time);
}

}  // namespace

void Progress::line(const std::string& text) {
  print_error((has_bar_ ? "\r\x1b[K" : "") + text);
  has_bar_ = false;
}

void Progress::draw_bar(const std::string& activity) {
  if (!paint_.enabled) return;
  const std::size_t full = kBarWidth * std::min(reached_, total_) / std::max<std::size_t>(total_, 1);
  line(fmt::format("[{:<{}}] {}/{} {}", std::string(full, '='), kBarWidth, reached_, total_,
                   printable(activity.substr(0, character_start(activity, kLongestActivity)))));
  has_bar_ = true;
}

void Progress::operator()(const run::Event& event) {
  const auto finished = [&](const run::NodeResult& result) {
    constexpr Style kStyles[] = {Style::Green, Style::Dim, Style::Red, Style::Yellow};
    if (result.status != Status::Skipped || !result.sinks.empty()) {
      line(fmt::format("{} {} {}\n",
                       paint_(kStyles[static_cast<int>(result.status)], fmt::format("{:>7}", to_string(result.status))),
                       printable(result.name.str()), paint_(Style::Dim, "(" + printable(details(result)) + ")")));
    }
    for (const auto& diagnostic : result.diagnostics) line(render(diagnostic, paint_) + "\n");
  };
  std::visit(
      Overloaded{[&](const event::RunStarted& e) { total_ = e.report.nodes.size(); },
                 [&](const event::NodeStarted& e) {
                   reached_ = e.position;
                   draw_bar(e.name.str());
                 },
                 [&](const event::NodeFinished& e) { finished(e.result); },
                 [&](const event::Retrying& e) {
                   line(fmt::format("{} {} in {:g} s: {}\n", paint_(Style::Yellow, "  retry"), printable(e.name.str()),
                                    e.delay_seconds, printable(e.cause.message.substr(0, e.cause.message.find('\n')))));
                 },
                 [&](const event::Message& e) { line(render(e.diagnostic, paint_) + "\n"); },
                 [&](const event::RunFinished&) { line(""); }, [](const auto&) {}},
      event);
}

std::string run_counts(const run::RunReport& report) {
  std::vector<std::string> parts;
  for (const Status status : {Status::Built, Status::Skipped, Status::Failed, Status::Blocked}) {
    const std::size_t count = report.count(status);
    if (count > 0 || status == Status::Built) parts.push_back(fmt::format("{} {}", count, to_string(status)));
  }
  std::map<std::string, std::int64_t> tests;
  for (const auto& node : report.nodes) {
    for (const auto& test : node.tests) ++tests[test.status];
  }
  for (const char* status : {"passed", "warned", "failed"}) {
    if (tests[status] > 0) parts.push_back(count_of(tests[status], "test") + " " + status);
  }
  return fmt::format("{} in {:.1f} s", join(parts, ", "), report.seconds);
}

std::string run_summary(const run::RunReport& report, const std::string& target) {
  if (report.is_refused) return "Nothing was built, because the project has errors\n";
  return fmt::format("{}{}\n", run_counts(report),
                     report.succeeded()
                         ? ""
                         : fmt::format(". `headwater retry{}` runs what did not succeed",
                                       target.empty() ? "" : " --target " + printable(shell_word(target))));
}

std::string dry_run_text(const run::Plan& plan) {
  std::string text;
  for (const auto& node : plan.nodes) {
    if (node.reasons.empty()) continue;
    text += printable(fmt::format("-- {}: {}", node.name.str(), join(node.reasons, "; "))) + "\n";
    if (node.maintenance) text += printable("-- computed: " + how_maintained(*node.maintenance)) + "\n";
    if (!node.windows.empty()) text += fmt::format("-- from {} to {}\n", node.windows.front(), node.windows.back());
    text += node.sql ? *node.sql + "\n\n" : "\n";
  }
  return text + fmt::format("-- {} would be built, and {} skipped\n", stale_count(plan),
                            plan.nodes.size() - stale_count(plan));
}

std::string slots_text(const std::vector<run::SlotState>& slots) {
  const auto size = [](std::optional<std::int64_t> bytes) {
    return !bytes             ? ""
           : *bytes < 100'000 ? count_of(*bytes, "byte")
                              : fmt::format("{:.1f} MB", static_cast<double>(*bytes) / 1e6);
  };
  std::vector<std::vector<std::string>> rows;
  for (const auto& slot : slots) {
    rows.push_back({slot.connection, slot.name, slot.error ? slot.state + ": " + *slot.error : slot.state,
                    size(slot.lag_bytes), size(slot.retained_bytes)});
  }
  return text_table({"connection", "slot", "state", "lag", "log retained"}, rows);
}

std::string status_text(const run::Plan& plan) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& node : plan.nodes) {
    auto reasons = node.reasons;
    reasons.insert(reasons.end(), node.doubts.begin(), node.doubts.end());
    if (node.is_overdue) reasons.push_back(why_overdue(node));
    if (reasons.empty()) continue;
    rows.push_back({node.name.str(), node.is_overdue ? "overdue" : "stale",
                    node.written_at ? format_instant(*node.written_at).substr(0, 19) + "Z" : "never",
                    join(reasons, "; ")});
  }
  const std::size_t fresh = plan.nodes.size() - rows.size();
  for (const auto& orphan : plan.orphans) {
    rows.push_back({orphan.str(), "orphan", "", "no model builds it; `headwater vacuum --drop-orphans` drops it"});
  }
  return (rows.empty() ? "" : text_table({"table", "state", "last written", "why"}, rows) + "\n") +
         (plan.slots.empty() ? "" : slots_text(plan.slots) + "\n") +
         fmt::format("{} of {} up to date\n", fresh, plan.nodes.size());
}

}  // namespace hw::report
