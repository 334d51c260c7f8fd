#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/redact.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "connect/acceptance/acceptance.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

namespace acceptance = connect::acceptance;

Exit test_connector(const Invocation& invocation) {
  constexpr std::array kNames{"passed", "failed", "skipped"};
  constexpr std::array kStyles{report::Style::Green, report::Style::Red, report::Style::Yellow};
  const acceptance::Plan plan{.connection = invocation.value("CONNECTION").value_or(""),
                              .source = invocation.value("--source"),
                              .read_with = invocation.value("--read-with"),
                              .checks = invocation.values("--check")};
  const auto project = project::load_project(open_settings(invocation).root, load_options(invocation));
  const auto paint = report::Painter::for_stdout();

  auto json = report::document();
  json["connection"] = plan.connection;
  std::array<int, 3> counts{};
  acceptance::run_suite(project, plan, [&](const std::string& check, const acceptance::Outcome& outcome) {
    const auto status = static_cast<std::size_t>(outcome.status);
    ++counts.at(status);
    json["checks"].push_back({{"name", check}, {"status", kNames.at(status)}, {"detail", outcome.detail}});
    if (invocation.has("--json")) return;
    const std::string detail = outcome.detail.empty() ? "" : ": " + printable(redact(outcome.detail));
    report::print(paint(kStyles.at(status), fmt::format("{:9}", kNames.at(status))) + check + detail + "\n");
  });
  invocation.has("--json")
      ? report::print_json(json)
      : report::print(fmt::format("\n{} passed, {} failed, {} skipped\n", counts[0], counts[1], counts[2]));
  return counts[1] == 0 ? Exit::Success : Exit::Problem;
}

}  // namespace

Command connector_test_command() {
  Option check = repeated("--check", "NAME", "Run only this check");
  check.choices = acceptance::check_names();
  return {
      "connector test",
      "Run the acceptance suite on a connection",
      {argument("CONNECTION", "It is written to, in scratch entities that are removed afterwards"), check,
       option("--source", "TABLE", "The source to read, for a connector that is no sink"),
       option("--read-with", "CONNECTION", "Reads back what a connector that is no source has written"), json_option()},
      test_connector};
}

}  // namespace hw::cli
