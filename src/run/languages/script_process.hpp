#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "run/jobs/job.hpp"

namespace hw::run {

extern const Code kScriptFailed;
extern const Code kNoRuntime;

/// A program by its path, or by its name on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// How a script's process ended.
struct ScriptEnd {
  std::optional<int> status;  ///< as in ProcessResult; nothing where it ran out of time
  bool left_writer = false;   ///< a process that it started could still have added to its output
  std::string printed;        ///< not redacted

  [[nodiscard]] std::vector<std::string> last_lines() const;
  /// That it hung, was killed or exited, at `span`.
  [[nodiscard]] Diagnostic describe(const project::Node& node, const Span& span) const;
  /// Throws `diagnostic`, with what was printed.
  [[noreturn]] void fail(Diagnostic diagnostic) const;
};

/// Runs a script to its end or its time limit, in the project's folder. Whatever it started has ended on return.
/// Its standard output goes to `output`, or where that is empty, among what it prints.
ScriptEnd run_supervised(const JobContext& context, ProcessSpec process, const std::filesystem::path& output = {});

/// A script's own file, and then those that it imports.
std::vector<SourcePtr> script_files(const project::Node& node);

}  // namespace hw::run
