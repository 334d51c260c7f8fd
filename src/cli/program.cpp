#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/failure.hpp"

namespace hw::cli {
namespace {

const std::vector<Option>& common_options() {
  static const std::vector<Option> kOptions = {
      option("--project", "DIR", "The project's folder; by default the nearest headwater.yml upward"),
      option("--target", "NAME", "The target to use; by default $HEADWATER_TARGET, else the lake in lake/")};
  return kOptions;
}

void declare(CLI::App& app, const Option& option, Invocation& invocation) {
  if (option.count == Option::Count::Flag) {
    app.add_flag_callback(option.name, [&] { invocation.given[option.name]; }, option.help);
    return;
  }
  const auto store = [&](const CLI::results_t& values) {
    invocation.given[option.name] = values;
    return true;
  };
  auto* added = app.add_option(option.name, store, option.help)->type_name(option.value_name);
  added->required(option.required);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices).description(""));
  if (option.count == Option::Count::One) return;
  added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  // `--exclude a b` leaves both out, as in dbt.
  if (!option.name.starts_with("-") || option.name == "--exclude") added->expected(1, -1)->allow_extra_args();
}

CLI::App* declare(CLI::App& program, const Command& command, Invocation& invocation) {
  const auto words = split(command.name, ' ');
  CLI::App* parent = &program;
  if (words.size() > 1) {
    const auto existing = program.get_subcommands([&](CLI::App* app) { return app->get_name() == words[0]; });
    parent = existing.empty() ? program.add_subcommand(words[0])->require_subcommand(1) : existing[0];
    const std::string& others = parent->get_description();
    parent->description((others.empty() ? "" : others + "; ") + words[1] + ": " + command.summary);
  }
  CLI::App* app = parent->add_subcommand(words.back(), command.summary);
  for (const auto& option : command.options) declare(*app, option, invocation);
  for (const auto& option : common_options()) declare(*app, option, invocation);
  return app;
}

UsageError usage_error(CLI::App& program, const CLI::ParseError& error) {
  const auto chosen = program.get_subcommands();
  if (!chosen.empty()) return UsageError(error.what(), "see `headwater " + chosen[0]->get_name() + " --help`");
  const auto extra = program.remaining();
  if (extra.empty()) return UsageError("a command is needed", "see `headwater --help`");
  std::vector<std::string> names;
  for (const auto* app : program.get_subcommands({})) names.push_back(app->get_name());
  return UsageError("`" + extra[0] + "` is not a command", did_you_mean(extra[0], names, "see `headwater --help`"));
}

}  // namespace

Exit run_program(int argc, char** argv) {
  CLI::App program("Headwater compiles and runs SQL data pipelines.", "headwater");
  program.set_version_flag("--version", "headwater " + std::string(program_version()));
  program.require_subcommand(1);
  Invocation invocation;
  for (const auto& option : common_options()) declare(program, option, invocation);
  const auto commands = all_commands();
  std::vector<CLI::App*> apps;
  for (const auto& command : commands) apps.push_back(declare(program, command, invocation));

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help) {
    program.exit(help);
    return Exit::Success;
  } catch (const CLI::ParseError& error) {
    return report_failure(usage_error(program, error), invocation);
  }

  handle_interrupts();
  try {
    const auto chosen = std::ranges::find_if(apps, [](const CLI::App* app) { return app->parsed(); });
    return commands.at(chosen - apps.begin()).run(invocation);
  } catch (const std::exception& failure) {
    return report_failure(failure, invocation);
  }
}

}  // namespace hw::cli
