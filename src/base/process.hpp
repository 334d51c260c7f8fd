#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace hw {

/// A program to start. No shell is involved.
struct ProcessSpec {
  std::vector<std::string> arguments;              ///< the first is the program, found on PATH
  std::filesystem::path directory;                 ///< empty for the current one
  std::map<std::string, std::string> environment;  ///< added to this process's
};

struct ProcessResult {
  int status = 0;  ///< the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};

/// Runs a program to its end with `input` as its standard input. Throws a Failure if it cannot be started,
/// and Interrupted after stopping it. For a timeout or a conversation, see Child.
ProcessResult run_process(const ProcessSpec& spec, const std::string& input = "");

}  // namespace hw
