#include "run/erase/erase.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

std::string out_of_reach_text(const std::vector<run::OutOfReach>& places, std::size_t from) {
  std::string text;
  for (std::size_t i = from; i < places.size(); ++i)
    text += fmt::format("  {} {}: {}\n", places[i].kind, places[i].name, places[i].advice);
  return text.empty() ? "" : "\nOut of reach:\n" + text;
}

std::string erase_plan_text(const run::ErasePlan& plan) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(plan.tables.size());
  for (const auto& table : plan.tables)
    rows.push_back({table.name.str(), table.how, std::to_string(table.rows_before), std::to_string(table.rows_after)});
  return text_table({"table", "how", "rows before", "rows after"}, rows) +
         fmt::format("\nThe whole lake's history goes too: {}, and the errors of past runs.\n",
                     count_of(plan.snapshots, "snapshot")) +
         out_of_reach_text(plan.out_of_reach, 0);
}

report::Json erase_json(const run::ErasePlan& plan) {
  auto json = report::document();
  json.update({{"erased", plan.purged.has_value()},
               {"tables", report::Json::array()},
               {"out_of_reach", report::Json::array()},
               {"expired_snapshots", plan.snapshots},
               {"deleted_files", plan.purged ? plan.purged->files : 0}});
  for (const auto& table : plan.tables) {
    json["tables"].push_back({{"name", table.name.str()},
                              {"how", table.how},
                              {"rows_before", table.rows_before},
                              {"rows_after", table.rows_after}});
  }
  for (const auto& place : plan.out_of_reach)
    json["out_of_reach"].push_back({{"kind", place.kind}, {"name", place.name}, {"advice", place.advice}});
  return json;
}

Exit allow_again(const project::Project& project, const run::EraseRequest& request, const Invocation& invocation) {
  if (invocation.has("--dry-run")) throw UsageError("--allow has no plan to show", "remove --dry-run");
  run::allow_rows(project, request);
  invocation.has("--json") ? report::print_json(report::document())
                           : report::print(fmt::format("Later loads of {} may hold those rows\n", request.table.str()));
  return Exit::Success;
}

Exit erase(const Invocation& invocation) {
  const std::string column = invocation.value("COLUMN").value_or("");
  const auto parts = parse_dotted(column);
  if (!parts || parts->size() != 3)
    throw UsageError(fmt::format("`{}` is not a column's name", column), "write SCHEMA.TABLE.COLUMN");
  const run::EraseRequest request{
      {(*parts)[0], (*parts)[1]}, (*parts)[2], invocation.values("VALUE"), write_access(invocation)};
  const project::Project project = open_project(invocation);
  open_lake(project);
  if (invocation.has("--allow")) return allow_again(project, request, invocation);

  const bool is_json = invocation.has("--json");
  std::size_t shown = 0;
  const run::ErasePlan done = run::erase_rows(project, request, [&](const run::ErasePlan& plan) {
    (is_json ? report::print_error : report::print)(erase_plan_text(plan));
    shown = plan.out_of_reach.size();
    if (invocation.has("--dry-run")) return false;
    confirm(invocation, "erase those rows for good, and expire every earlier snapshot of the lake");
    return true;
  });
  if (is_json) {
    report::print_json(erase_json(done));
  } else if (done.purged) {
    report::print(fmt::format("\nErased, and deleted {}\n{}", count_of(done.purged->files, "file"),
                              out_of_reach_text(done.out_of_reach, shown)));
  }
  return Exit::Success;
}

}  // namespace

Command erase_command() {
  return {"erase",
          "Remove rows, and what derives from them, from every table, snapshot and file",
          {argument("COLUMN", "schema.table.column"), required(arguments("VALUE", "The values whose rows go")),
           flag("--dry-run", "Show the plan, and change nothing"),
           flag("--allow", "Erase nothing, and let later loads bring these values back"), var_option(), wait_option(),
           yes_option(), json_option()},
          erase};
}

}  // namespace hw::cli
