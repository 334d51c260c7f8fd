#include "lake/rollback.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/table_history.hpp"
#include "cli/workspace.hpp"

namespace hw::cli {
namespace {

Exit rollback(const Invocation& invocation) {
  const auto snapshot = parse_integer(invocation.value("--to").value_or(""));
  if (!snapshot) throw UsageError("--to needs a snapshot's number", "`headwater snapshots TABLE` lists them");
  const project::Project project = open_settings(invocation);
  open_lake(project);
  const auto lake = open_lake_to_write(project, invocation);
  lake::Journal journal(lake.get(), lake::read_state(*lake), lake::new_run_id());
  const RelationName name = named_table(journal.state(), *invocation.value("TABLE")).name;
  if (const project::Target& target = project.settings.target; target.is_protected) {
    confirm(invocation,
            fmt::format("put {} back to snapshot {} on the protected target `{}`", name.str(), *snapshot, target.name));
  }
  const lake::Restored restored = lake::restore_table(*lake, journal, name, *snapshot);
  if (invocation.has("--json")) {
    auto json = report::document();
    json.update(
        {{"name", name.str()}, {"restored", *snapshot}, {"snapshot", restored.snapshot}, {"rows", restored.rows}});
    report::print_json(json);
  } else {
    report::print(fmt::format("{} is as it was in snapshot {}, with {}. This is snapshot {}\n", name.str(), *snapshot,
                              count_of(restored.rows, "row"), restored.snapshot));
  }
  return Exit::Success;
}

}  // namespace

Command rollback_command() {
  return {
      "rollback",
      "Put a table back as it was, in a new snapshot",
      {table_argument(), required(option("--to", "SNAPSHOT", "The snapshot to go back to, as `snapshots` lists it")),
       wait_option(), yes_option(), json_option()},
      rollback};
}

}  // namespace hw::cli
