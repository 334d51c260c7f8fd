#include "cli/run_command.hpp"

namespace hw::cli {

Command run_command() {
  return {"run",
          "Check, then build what is stale",
          {selector_option(), exclude_option(), flag("--dry-run", "Show what would be built, why, and its SQL"),
           flag("--force", "Build even what is up to date"),
           flag("--full-refresh", "Build tables that keep their rows again from nothing"),
           flag("--atomic", "Publish the whole run in one snapshot, or nothing"),
           choice("--tests", {"error", "warn"}, "warn builds despite data tests that fail"),
           option("--from", "DATE", "The first window of a backfill"),
           option("--to", "DATE", "The last window of a backfill"), defer_option(), var_option(), wait_option(),
           yes_option(), log_format_option(), json_option()},
          [](const Invocation& invocation) {
            return invocation.has("--dry-run") ? show_plan(invocation, true) : check_and_build(invocation);
          }};
}

}  // namespace hw::cli
