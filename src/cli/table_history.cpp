#include "cli/table_history.hpp"

#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "lake/history.hpp"

namespace hw::cli {

Option table_argument() { return argument("TABLE", "SCHEMA.TABLE"); }

Exit show_history(const Invocation& invocation, HistoryJson json, HistoryText text) {
  const auto lake = open_lake(open_settings(invocation));
  const RelationName name = named_table(lake::read_state(*lake), *invocation.value("TABLE")).name;
  const auto writes = lake::read_writes(*lake, name);
  invocation.has("--json") ? report::print_json(json(name, writes)) : report::print(text(name, writes));
  return Exit::Success;
}

}  // namespace hw::cli
