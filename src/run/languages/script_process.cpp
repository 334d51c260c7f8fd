#include "run/languages/script_process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/child.hpp"
#include "base/files.hpp"
#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "run/languages/script.hpp"

namespace hw::run {

const Code kScriptFailed{"HW1900", "a TypeScript or Bash model failed",
                         "The script threw, exited with an error, was killed, or ran past its `@timeout`. Nothing "
                         "was written. The notes hold the last lines that it printed."};
const Code kNoRuntime{"HW1901", "a script's runtime is not installed",
                      "A TypeScript model needs Node.js 20.6 or later, Bun or Deno on PATH, or the one that "
                      "HEADWATER_TYPESCRIPT names. A Bash model needs `bash` on PATH."};

std::optional<fs::path> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  for (const auto& folder : split(is_path ? "." : path != nullptr ? path : "/usr/bin:/bin", ':')) {
    const fs::path program = fs::path(folder) / name;
    if (std::error_code absent; fs::is_regular_file(program, absent) && access(program.c_str(), X_OK) == 0) {
      return fs::absolute(program);
    }
  }
  return std::nullopt;
}

std::vector<std::string> ScriptEnd::last_lines() const {
  constexpr std::ptrdiff_t kLines = 20;
  constexpr std::size_t kWidth = 500;
  // Redacted before it is cut, so that no part of a secret is left.
  std::vector<std::string> lines = split(redact(printed), '\n');
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  lines.erase(lines.begin(), lines.end() - std::min(kLines, std::ssize(lines)));
  for (auto& line : lines) {
    if (line.size() > kWidth) line = line.substr(0, character_start(line, kWidth)) + "…";
  }
  return lines;
}

Diagnostic ScriptEnd::describe(const project::Node& node, const Span& span) const {
  const auto model = fmt::format("the {} model `{}`", node.language()->name, node.name.str());
  if (status) return error(kScriptFailed, fmt::format("{} {}", model, describe_status(*status)), span);
  const auto limit = format_duration(script_timeout(node).value_or(Duration()));
  return error(kScriptFailed, fmt::format("{} ran for {}, and was stopped", model, limit), span, kTimeoutHelp);
}

void ScriptEnd::fail(Diagnostic diagnostic) const {
  for (const auto& line : last_lines()) diagnostic.notes.push_back("it printed: " + line);
  throw Failure(std::move(diagnostic));
}

ScriptEnd run_supervised(const JobContext& context, ProcessSpec process, const fs::path& output) {
  constexpr std::chrono::seconds kGrace{3};
  const fs::path flag = context.attempt.staging / "left-writer";
  const std::vector<std::string> supervisor{resource_directory() / "languages/supervisor", output, flag};
  process.arguments.insert(process.arguments.begin(), supervisor.begin(), supervisor.end());
  process.directory = context.project.root;
  const auto timeout = script_timeout(context.project.nodes.at(context.node));

  Child child(process);
  child.close_input();
  ScriptEnd end;
  try {
    if (const auto result = child.wait(timeout)) end.status = result->status;
  } catch (const Interrupted&) {
    child.stop(kGrace);
    throw;
  }
  if (!end.status) child.stop(kGrace);
  end.left_writer = fs::exists(flag);
  end.printed = child.errors();
  return end;
}

std::vector<SourcePtr> script_files(const project::Node& node) {
  std::vector<SourcePtr> files = std::get<project::ScriptModel>(node.body).modules;
  files.insert(files.begin(), node.span.file);
  return files;
}

}  // namespace hw::run
