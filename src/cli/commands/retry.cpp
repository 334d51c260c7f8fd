#include "cli/run_command.hpp"

namespace hw::cli {

Command retry_command() {
  return {"retry",
          "Run what did not succeed in the last run, with its options",
          {wait_option(), yes_option(), log_format_option(), json_option()},
          retry_last_run};
}

}  // namespace hw::cli
