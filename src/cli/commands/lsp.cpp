#include "cli/workspace.hpp"
#include "lsp/server.hpp"

namespace hw::cli {
namespace {

Exit serve_editor(const Invocation& invocation) {
  const auto enter_project = [&](const std::filesystem::path& near) {
    if (std::error_code absent; !invocation.has("--project")) std::filesystem::current_path(near, absent);
    std::filesystem::current_path(project_root(invocation));
    return project_root(invocation);
  };
  return lsp::serve({enter_project, load_options(invocation), invocation.has("--offline")}) ? Exit::Success
                                                                                            : Exit::Problem;
}

}  // namespace

Command lsp_command() {
  return {"lsp",
          "Serve an editor, as a language server on standard input and output",
          {flag("--stdio", "Changes nothing; some editors add it"), offline_option(), var_option()},
          serve_editor};
}

}  // namespace hw::cli
