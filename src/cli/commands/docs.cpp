#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/explorer_source.hpp"
#include "cli/graph_source.hpp"
#include "report/diagnostics.hpp"
#include "serve/page.hpp"

namespace hw::cli {
namespace {

Exit write_docs(const Invocation& invocation) {
  const std::string given = invocation.value("--out").value_or("");
  if (given.empty() || fs::is_directory(given)) throw UsageError("--out must name a file", "write `--out site.html`");
  const fs::path out = fs::absolute(given);
  analysis::Analyser analyser;
  const live::CompiledPtr compiled = compile_for_explorer(invocation, analyser);
  Diagnostics diagnostics = compiled->diagnostics;
  write_file(out, serve::offline_page(*compiled, !invocation.has("--offline"), diagnostics));
  report::print_diagnostics(diagnostics);
  report::print(fmt::format("Wrote {}, with {}\n", given, count_of(std::ssize(compiled->graph.relations), "table")));
  if (compiled->coverage) report::print(describe(*compiled->coverage));
  return Exit::Success;
}

}  // namespace

Command docs_command() {
  return {"docs",
          "Write the explorer as one HTML file, with no table data",
          {required(option("--out", "FILE", "The HTML file to write")), dbt_option(), offline_option(), var_option()},
          write_docs};
}

}  // namespace hw::cli
