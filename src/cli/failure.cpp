#include "cli/failure.hpp"

#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "report/diagnostics.hpp"

namespace hw::cli {

Exit report_failure(const std::exception& failure, const Invocation& invocation) {
  const Diagnostic diagnostic = interrupted() ? Interrupted().diagnostic : to_diagnostic(failure);
  report::print_error(report::render(diagnostic, report::Painter::for_stderr()));
  if (invocation.has("--json")) {
    auto json = report::document();
    json["diagnostics"] = report::diagnostics_json({diagnostic});
    report::print_json(json);
  }
  if (interrupted()) return Exit::Interrupted;
  return dynamic_cast<const UsageError*>(&failure) != nullptr ? Exit::Usage : Exit::Problem;
}

}  // namespace hw::cli
