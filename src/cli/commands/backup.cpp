#include "cli/backups.hpp"
#include "cli/workspace.hpp"

namespace hw::cli {
namespace {

Exit backup(const Invocation& invocation) {
  const auto folder = backup_folder(invocation);
  const project::Project project = open_settings(invocation);
  const lake::CopiedLake copied = lake::back_up(project, open_lake(project), folder);
  print_copied(invocation, copied, "Backed up to", folder);
  return Exit::Success;
}

}  // namespace

Command backup_command() {
  return {"backup",
          "Copy the lake to a folder, while runs go on",
          {argument("DIR", "A folder that is absent or empty"), json_option()},
          backup};
}

}  // namespace hw::cli
