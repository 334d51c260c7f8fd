#include <fmt/core.h>

#include <cstdlib>
#include <iostream>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cli/explorer_source.hpp"
#include "cli/graph_source.hpp"
#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "serve/api.hpp"

namespace hw::cli {
namespace {

/// Not through `report::print`, which hides whatever looks like a token.
void announce(const std::string& origin, const std::string& token) {
  report::print_error("The explorer is ready. Open this address, and stop it with Ctrl-C:\n");
  std::cout << origin << "/#token=" << token << '\n' << std::flush;
}

Exit serve_explorer(const Invocation& invocation) {
  if (std::getenv(kDraftWorker) != nullptr) {
    live::bind_drafts(open_project(invocation));
    return Exit::Success;
  }
  const auto port = port_value(invocation);
  const Duration draft_time = duration_value(invocation, "--draft-timeout").value_or(kDraftTime);
  const auto manifest = invocation.value("--dbt");
  analysis::Analyser analyser;
  serve::Services services{{manifest ? std::filesystem::absolute(*manifest) : project_root(invocation),
                            [&] { return compile_for_explorer(invocation, analyser); }},
                           {worker_process(invocation, "serve", kDraftWorker), draft_time}};
  const live::CompiledPtr compiled = services.project.current().compiled;
  report::print_diagnostics(compiled->diagnostics);
  services.lake.revision(compiled);
  serve::listen({port, announce, [&, cancellation = Cancellation::current()](const serve::Request& request) {
                   const CancellationScope scope(cancellation);
                   return serve::answer(services, request);
                 }});
  return Exit::Interrupted;
}

}  // namespace

Command serve_command() {
  return {"serve",
          "Open the explorer on this machine",
          {option("--port", "PORT", "By default 8040, or a free one where that is taken"), dbt_option(),
           option("--draft-timeout", "DURATION", "How long a draft may take to check; 10s by default"), var_option()},
          serve_explorer};
}

}  // namespace hw::cli
