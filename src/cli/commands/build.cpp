#include "cli/run_command.hpp"

namespace hw::cli {

Command run_command();

Command build_command() {
  Command command = run_command();
  command.name = "build";
  command.summary = "The same as `run`, under dbt's name";
  return command;
}

}  // namespace hw::cli
