#pragma once

#include "cli/workspace.hpp"

namespace hw::cli {

/// Among the arguments of a run that `restate` asked for, so that `retry` repeats that too.
inline constexpr const char* kRestate = "restate";

Option log_format_option();

/// Checks, builds, and reports as `--json` and `--log-format` ask. Keeps .headwater/run_results.json up to date.
Exit check_and_build(const Invocation& invocation, std::optional<run::Resumption> resumption = std::nullopt);

/// Repeats the target's last command line, under this one's options, on what that run left to do.
Exit retry_last_run(const Invocation& invocation);

/// For `status` and `run --dry-run`.
Exit show_plan(const Invocation& invocation, bool is_dry_run);

}  // namespace hw::cli
