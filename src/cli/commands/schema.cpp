#include "cli/table_history.hpp"
#include "report/history.hpp"

namespace hw::cli {

Command schema_command() {
  return {
      "schema",
      "Show a table's schema versions, and what changed in each",
      {table_argument(), json_option()},
      [](const Invocation& invocation) { return show_history(invocation, report::schema_json, report::schema_text); }};
}

}  // namespace hw::cli
