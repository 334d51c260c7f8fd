#include "cli/backups.hpp"
#include "cli/workspace.hpp"

namespace hw::cli {
namespace {

Exit restore(const Invocation& invocation) {
  const auto folder = backup_folder(invocation);
  const project::Project project = open_settings(invocation);
  print_copied(invocation, lake::restore_backup(project, folder, write_access(invocation)), "Restored from", folder);
  return Exit::Success;
}

}  // namespace

Command restore_command() {
  return {"restore",
          "Bring a backup back into an empty target",
          {argument("DIR", "A folder that `backup` wrote"), wait_option(), json_option()},
          restore};
}

}  // namespace hw::cli
