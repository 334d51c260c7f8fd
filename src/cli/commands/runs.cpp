#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "report/run_record.hpp"

namespace hw::cli {
namespace {

using report::Json;

constexpr std::int64_t kListedRuns = 100;

std::string text_at(const Json& json, const char* key) {
  return json.at(key).is_null() ? "" : json.at(key).is_string() ? json.at(key).get<std::string>() : json.at(key).dump();
}

std::string seconds_of(const Json& timed) { return fmt::format("{:.2f} s", timed.at("seconds").get<double>()); }

std::string runs_table(const Json& runs) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& run : runs) {
    std::vector<std::string> counts;
    for (const auto& [status, count] : run.at("counts").items()) {
      if (count != 0) counts.push_back(count.dump() + " " + status);
    }
    rows.push_back({text_at(run, "run_id"), text_at(run, "status"), text_at(run, "started_at").substr(0, 19) + "Z",
                    seconds_of(run), join(counts, ", ")});
  }
  return rows.empty() ? "No run is recorded.\n" : text_table({"run", "status", "started", "took", "tables"}, rows);
}

/// Its file may have changed since, so it is shown from the record alone.
std::string recorded_diagnostic(const Json& diagnostic) {
  std::string text = fmt::format("{}[{}]: {}\n", text_at(diagnostic, "severity"), text_at(diagnostic, "code"),
                                 text_at(diagnostic, "message"));
  if (!diagnostic.at("file").is_null()) {
    text += fmt::format("--> {}:{}:{}\n", text_at(diagnostic, "file"), text_at(diagnostic, "line"),
                        text_at(diagnostic, "column"));
  }
  for (const Json& note : diagnostic.at("notes"))
    text += "= " + replace_all(trim(note.get<std::string>()), "\n", "\n  ") + "\n";
  if (const std::string help = text_at(diagnostic, "help"); !help.empty()) text += "= help: " + help + "\n";
  std::vector<std::string> lines = split(trim(text), '\n');
  for (auto& line : lines) line = printable(line);
  return "\n" + join(lines, "\n   ") + "\n";
}

std::string run_details(const Json& run) {
  std::vector<Json> nodes(run.at("nodes").begin(), run.at("nodes").end());
  std::ranges::stable_sort(nodes, std::greater<>(), [](const Json& node) { return node.at("seconds").get<double>(); });
  std::vector<Json> diagnostics(run.at("diagnostics").begin(), run.at("diagnostics").end());
  std::vector<std::vector<std::string>> rows;
  for (const Json& node : nodes) {
    rows.push_back({text_at(node, "name"), text_at(node, "status"), text_at(node, "rows"), seconds_of(node),
                    join(node.at("reasons").get<std::vector<std::string>>(), "; ")});
    for (const Json& diagnostic : node.at("diagnostics")) {
      if (std::ranges::find(diagnostics, diagnostic) == diagnostics.end()) diagnostics.push_back(diagnostic);
    }
  }
  std::string text = runs_table(Json::array({run}));
  if (!rows.empty()) text += "\n" + text_table({"table", "status", "rows", "took", "why"}, rows);
  for (const Json& diagnostic : diagnostics) text += recorded_diagnostic(diagnostic);
  return text;
}

Exit show_runs(const Invocation& invocation) {
  const auto limit = invocation.has("--limit") ? parse_integer(*invocation.value("--limit")) : kListedRuns;
  if (!(limit > 0)) throw UsageError("--limit takes a number above 0");
  const std::filesystem::path root = std::filesystem::absolute(project_root(invocation));
  std::optional<project::Project> project;
  std::unique_ptr<lake::Lake> lake;
  try {
    lake = lake::Lake::open(project.emplace(open_settings(invocation)));
  } catch (const UsageError&) {
    throw;
  } catch (const Failure& failure) {
    // The same fault has most likely stopped the run that is being looked for.
    throw_if_interrupted();
    Diagnostic problem = failure.diagnostic;
    problem.severity = Severity::Warning;
    problem.notes.emplace_back("so only the runs from this folder that did not reach the lake are shown");
    report::print_diagnostics({problem});
  }
  const report::RunHistory history(root, load_options(invocation).target, project ? &*project : nullptr, lake.get());
  if (const auto run_id = invocation.value("RUN_ID")) {
    const auto run = history.find(*run_id);
    if (!run)
      throw UsageError(fmt::format("there is no run `{}` on this target", *run_id), "`headwater runs` lists them");
    invocation.has("--json") ? report::print_json(*run) : report::print(run_details(*run));
    return Exit::Success;
  }
  Json json = report::document();
  json["runs"] = history.list(*limit);
  invocation.has("--json") ? report::print_json(json) : report::print(runs_table(json["runs"]));
  return Exit::Success;
}

}  // namespace

Command runs_command() {
  return {"runs",
          "List past runs, or show one",
          {optional_argument("RUN_ID", "Show this run, with its errors, failing rows and timings"),
           option("--limit", "N", "How many to list; 100 by default"), json_option()},
          show_runs};
}

}  // namespace hw::cli
