#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "connect/packages/packages.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

connect::Locking locking(const Invocation& invocation) {
  if (invocation.has("--upgrade")) return connect::Locking::Upgrade;
  return invocation.has("--update") ? connect::Locking::Update : connect::Locking::Obey;
}

Exit install(const Invocation& invocation) {
  // A mistake in headwater.yml could hide a package, while one in a model is no reason to stop.
  const auto root = open_settings(invocation).root;
  const auto installation =
      connect::install_packages(project::load_project(root, load_options(invocation)), locking(invocation));

  auto json = report::document();
  json["wrote_lock"] = installation.wrote_lock;
  json["packages"] = report::Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, version, connectors] : installation.packages) {
    json["packages"].push_back({{"name", name}, {"version", version}, {"connectors", connectors}});
    rows.push_back({name, version, join(connectors, ", ")});
  }
  json["environments"] = installation.environments;
  if (invocation.has("--json")) {
    report::print_json(json);
    return Exit::Success;
  }
  if (!rows.empty()) report::print(text_table({"package", "version", "connectors"}, rows));
  for (const auto& requirements : installation.environments) {
    report::print(fmt::format("Installed {} in an environment of its own.\n", quoted_list(requirements)));
  }
  report::print(fmt::format("Installed {}{}.\n", count_of(std::ssize(rows), "package"),
                            installation.wrote_lock ? ", and wrote headwater.lock" : " from headwater.lock"));
  return Exit::Success;
}

}  // namespace

Command install_command() {
  return {"install",
          "Install the project's packages",
          {flag("--update", "Fit headwater.lock to `packages:`, keeping the versions that still fit"),
           flag("--upgrade", "Write headwater.lock anew, with the newest versions"), json_option()},
          install};
}

}  // namespace hw::cli
