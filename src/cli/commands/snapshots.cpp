#include "cli/table_history.hpp"
#include "report/history.hpp"

namespace hw::cli {

Command snapshots_command() {
  return {"snapshots",
          "List a table's snapshots, with run, time and row count",
          {table_argument(), json_option()},
          [](const Invocation& invocation) {
            return show_history(invocation, report::snapshots_json, report::snapshots_text);
          }};
}

}  // namespace hw::cli
