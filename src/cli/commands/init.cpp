#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <span>

#include "base/diagnostic.hpp"
#include "base/embedded.hpp"
#include "base/files.hpp"
#include "cli/command.hpp"
#include "report/output.hpp"

namespace hw {
std::span<const EmbeddedFile> starter_project();
}

namespace hw::cli {
namespace {

const Code kOccupied{"HW0903", "init would overwrite a file",
                     "`init` writes an example project, and never over a file that exists or into a dbt project. "
                     "It wrote nothing."};

Exit init(const Invocation& invocation) {
  const fs::path folder = invocation.value("DIR").value_or(invocation.value("--project").value_or("."));
  if (fs::exists(folder / "dbt_project.yml")) {
    throw Failure(kOccupied, folder.string() + " holds a dbt project, which needs no `init`", {},
                  "`headwater build` runs it as it is; for the example, name a new or empty folder");
  }
  for (const auto& file : starter_project()) {
    if (fs::exists(folder / file.path)) {
      throw Failure(kOccupied, (folder / file.path).string() + " already exists", {}, "name a new or empty folder");
    }
  }
  auto json = report::document();
  for (const auto& file : starter_project()) {
    write_file(folder / file.path, file.content);
    json["files"].push_back(file.path);
  }
  if (!fs::exists(folder / ".gitignore")) write_file(folder / ".gitignore", "/lake/\n/.headwater/\n");
  invocation.has("--json")
      ? report::print_json(json)
      : report::print(fmt::format("Wrote an example project to {}. There, try:\n\n  headwater run\n"
                                  "  headwater trace marts.customers.lifetime_value\n  headwater serve\n",
                                  folder == "." ? "this folder" : folder.string()));
  return Exit::Success;
}

}  // namespace

Command init_command() {
  return {"init",
          "Write an example project that runs",
          {optional_argument("DIR", "Where to; the current folder by default"), json_option()},
          init};
}

}  // namespace hw::cli
