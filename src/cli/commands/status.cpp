#include "cli/run_command.hpp"

namespace hw::cli {

Command status_command() {
  return {"status",
          "Show what is stale or past its freshness, and why",
          {selector_option(), exclude_option(),
           flag("--fail-on-overdue", "Exit with 1 if a table is past its freshness"), var_option(), json_option()},
          [](const Invocation& invocation) { return show_plan(invocation, false); }};
}

}  // namespace hw::cli
