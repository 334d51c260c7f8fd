#include <cstdlib>

#include "cli/explorer_source.hpp"
#include "cli/graph_source.hpp"
#include "cli/workspace.hpp"
#include "mcp/server.hpp"

namespace hw::cli {
namespace {

/// Set for the child process that runs a query.
constexpr const char* kQueryWorker = "HEADWATER_QUERY_WORKER";
constexpr Duration kQueryTime{30};

Exit serve_agent(const Invocation& invocation) {
  if (std::getenv(kQueryWorker) != nullptr) {
    mcp::answer_query(open_project(invocation));
    return Exit::Success;
  }
  const Duration query_time = duration_value(invocation, "--query-timeout").value_or(kQueryTime);
  const auto manifest = invocation.value("--dbt");
  analysis::Analyser analyser;
  mcp::Services services{{manifest ? std::filesystem::absolute(*manifest) : project_root(invocation),
                          [&] { return compile_for_explorer(invocation, analyser); }},
                         {worker_process(invocation, "serve", kDraftWorker), kDraftTime},
                         worker_process(invocation, "mcp", kQueryWorker),
                         query_time};
  mcp::serve(services);
  return Exit::Success;
}

}  // namespace

Command mcp_command() {
  return {
      "mcp",
      "Serve an agent, as a Model Context Protocol server on standard input and output",
      {option("--query-timeout", "DURATION", "How long a query may take; 30s by default"), dbt_option(), var_option()},
      serve_agent};
}

}  // namespace hw::cli
