#pragma once

#include <string>

#include "base/diagnostic.hpp"
#include "report/output.hpp"

namespace hw::report {

std::string render(const Diagnostic& diagnostic, const Painter& paint = {});

/// To stderr.
void print_diagnostics(const Diagnostics& diagnostics);

Json diagnostic_json(const Diagnostic& diagnostic);
Json diagnostics_json(const Diagnostics& diagnostics);

}  // namespace hw::report
