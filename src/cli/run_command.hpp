#pragma once

#include "cli/session.hpp"

namespace hw::cli {

Option log_format_option();

/// Checks, builds, and reports as `--json` and `--log-format` ask. Keeps .headwater/run_results.json up to date.
Exit check_and_build(const Invocation& invocation, const Resumption* resumption);

/// The last run's command line, under this one's options, and what that run left to do.
std::pair<Invocation, Resumption> last_run(const Invocation& invocation);

/// For `status` and `run --dry-run`.
Exit show_plan(const Invocation& invocation, bool is_dry_run);

}  // namespace hw::cli
