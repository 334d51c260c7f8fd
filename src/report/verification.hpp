#pragma once

#include "report/output.hpp"
#include "run/verify.hpp"

namespace hw::report {

Json verification_json(const run::Verification& verification);

/// `target` goes into the command that repairs.
std::string verification_text(const run::Verification& verification, const std::string& target);

}  // namespace hw::report
