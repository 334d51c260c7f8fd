#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hw::cli {

struct Option {
  enum class Count { Flag, One, Many };

  std::string name;  ///< "--force", or "SELECTOR" for a positional argument
  std::string help;
  Count count = Count::Flag;
  std::string value_name;  ///< "DIR" in `--project DIR`; completion.cpp goes by it
  bool required = false;
  std::vector<std::string> choices;
};

Option flag(std::string name, std::string help);
Option option(std::string name, std::string value_name, std::string help);
Option repeated(std::string name, std::string value_name, std::string help);
Option choice(std::string name, std::vector<std::string> choices, std::string help);
Option argument(std::string name, std::string help);
Option optional_argument(std::string name, std::string help);
Option arguments(std::string name, std::string help);
Option required(Option option);

/// Options that several commands share.
Option json_option();
Option var_option();
Option selector_option();
Option exclude_option();
Option offline_option();

/// `--project` and `--target`, which every command takes.
const std::vector<Option>& common_options();

/// Those, and dbt's spellings of what a command with these options does.
std::vector<Option> implied_options(const std::vector<Option>& own);

/// The command line as parsed, by option name.
struct Invocation {
  std::map<std::string, std::vector<std::string>> given;

  [[nodiscard]] bool has(const std::string& name) const { return given.contains(name); }
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> values(const std::string& name) const;
};

/// `--format`, or "json" for `--json`. Throws a UsageError where the two disagree.
std::string output_format(const Invocation& invocation, const char* otherwise);

enum class Exit { Success = 0, Problem = 1, Usage = 2, Interrupted = 130 };

/// A Failure that escapes `run` is shown, and sets the status.
struct Command {
  std::string name;  ///< "run", or "connector test" for a subcommand
  std::string summary;
  std::vector<Option> options;
  Exit (*run)(const Invocation&) = nullptr;
};

std::vector<Command> all_commands();

/// For the first word of commands that have two, such as "connector".
std::string group_summary(const std::string& word);

/// Parses the command line, runs the command, and reports what went wrong.
Exit run_program(int argc, char** argv);

}  // namespace hw::cli
