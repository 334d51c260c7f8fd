#include "watch/watch.hpp"

#include "cli/run_command.hpp"
#include "report/diagnostics.hpp"

namespace hw::cli {
namespace {

Exit watch_schedules(const Invocation& invocation) {
  const auto port = port_value(invocation);
  if (!port && invocation.has("--host")) throw UsageError("--host needs --port");
  const std::filesystem::path root = project_root(invocation);
  std::filesystem::current_path(root);
  const Diagnostics problems =
      watch::watch_project({root, load_options(invocation), invocation.value("--host").value_or("127.0.0.1"), port,
                            invocation.value("--log-format") == "json"});
  report::print_diagnostics(problems);
  return problems.empty() ? Exit::Success : Exit::Problem;
}

}  // namespace

Command watch_command() {
  return {"watch",
          "Stay running: schedules, alerts and upkeep",
          {option("--port", "PORT", "Serve /health and /metrics on this port"),
           option("--host", "ADDRESS", "And on this address; by default 127.0.0.1"), log_format_option(), var_option()},
          watch_schedules};
}

}  // namespace hw::cli
