#pragma once

#include <optional>

#include "base/time.hpp"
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

// What the runners share.

extern const Code kWrongColumns;
inline constexpr const char* kTimeoutHelp = "if it needs longer, raise its `@timeout`, or HEADWATER_MODEL_TIMEOUT";

/// Its `@timeout`, or else HEADWATER_MODEL_TIMEOUT.
std::optional<Duration> script_timeout(const project::Node& node);

/// That of its windows, or UTC.
std::string window_timezone(const project::Node& node);

/// A query for one row, with a column for each variable.
duck::Sql row_of(const project::Variables& variables);

/// The code on a line, which counts from 1.
Span line_span(const SourcePtr& file, std::size_t line);

/// Shows the last lines that a script printed, if there are any.
void report_printed(const JobContext& context, std::vector<std::string> lines);

}  // namespace hw::run
