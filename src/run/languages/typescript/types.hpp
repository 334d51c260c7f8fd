#pragma once

#include <string>
#include <string_view>

#include "analysis/analysis.hpp"

namespace hw::run {

/// How a script sees a scalar: "boolean", "number", "bigint", "string" or "Uint8Array".
std::string_view typescript_scalar(const Type& type);

/// The text of headwater.d.ts: what each TypeScript model is given, and must return.
std::string typescript_declarations(const project::Project& project, const analysis::Analysis& analysis);

}  // namespace hw::run
