#include "cli/run_command.hpp"

namespace hw::cli {

Command restate_command() {
  return {"restate",
          "Compute tables or windows again, and whatever was computed from them",
          {required(arguments("SELECTOR", "What to compute again, as for `run`")),
           flag("--dry-run", "Show what would be built, why, and its SQL"),
           option("--from", "DATE", "The first window to compute again"),
           option("--to", "DATE", "The last window to compute again"), var_option(), wait_option(),
           flag("--yes", "Also discard stored rows that cannot be computed again"), log_format_option(), json_option()},
          [](const Invocation& given) {
            Invocation invocation = given;
            invocation.given[kRestate] = {};
            return invocation.has("--dry-run") ? show_plan(invocation, true) : check_and_build(invocation);
          }};
}

}  // namespace hw::cli
