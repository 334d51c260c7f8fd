#pragma once

#include <optional>

#include "connect/process/staging.hpp"
#include "run/jobs/job.hpp"

namespace hw::run {

/// Runs the models of one language. Each has a folder here, and a row of `project::kLanguages`.
class ScriptRunner {
 public:
  virtual ~ScriptRunner() = default;

  /// The rows that the script gave, in the types that it chose. Nothing where it gave neither rows nor columns.
  /// `window` is `$partition_start` and `$partition_end`, or empty. Files go in `context.attempt.staging`.
  [[nodiscard]] virtual std::optional<connect::StagedRows> run(const JobContext& context,
                                                               const project::Variables& window) const = 0;
};

/// Runs a script model, once for each window if it has them, and holds its rows against its `@schema`.
Extracted run_script(const JobContext& context, const std::optional<lake::Window>& window);

}  // namespace hw::run
