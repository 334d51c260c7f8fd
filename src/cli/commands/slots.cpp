#include "run/logs/slots.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "report/run_json.hpp"
#include "report/run_text.hpp"
#include "run/logs/task.hpp"

namespace hw::cli {
namespace {

Exit slots(const Invocation& invocation) {
  const project::Project project = open_project(invocation);
  auto lake = lake::Lake::open(project);
  if (const auto connection = invocation.value("--drop")) {
    if (!lake) throw UsageError("nothing has been built, so there is no slot");
    if (run::log_sources(project).contains(*connection))
      confirm(invocation, fmt::format("drop the slot of `{}`, whose tables must then be copied again", *connection));
    lake.reset();
    lake = open_lake_to_write(project, invocation);
    run::drop_slot(project, *lake, *connection);
  }
  const auto states = lake ? run::slot_states(project, *lake) : std::vector<run::SlotState>();
  if (invocation.has("--json")) {
    auto json = report::document();
    json["slots"] = report::slots_json(states);
    report::print_json(json);
  } else {
    report::print(states.empty() ? "This lake has no replication slot.\n" : report::slots_text(states));
  }
  return Exit::Success;
}

}  // namespace

Command slots_command() {
  return {"slots",
          "List the replication slots of `load: changes`",
          {option("--drop", "CONNECTION", "Remove this connection's slot and publication from its server"),
           yes_option(), wait_option(), json_option()},
          slots};
}

}  // namespace hw::cli
