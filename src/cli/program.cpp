#include <CLI/CLI.hpp>
#include <cstdlib>

#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/memory_cap.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/completion.hpp"
#include "cli/failure.hpp"
#include "report/advice.hpp"

namespace hw::cli {
namespace {

void declare(CLI::App& app, const Option& option, Invocation& invocation, bool is_implied = false) {
  if (option.count == Option::Count::Flag) {
    app.add_flag_callback(option.name, [&] { invocation.given[option.name]; }, option.help);
    return;
  }
  const bool is_select = is_implied && option.name == "--select";
  const auto store = [&invocation, is_select, name = option.name](const CLI::results_t& values) {
    if (is_select || name == "SELECTOR") {
      auto& selectors = invocation.given["SELECTOR"];
      selectors.insert(selectors.end(), values.begin(), values.end());
    } else {
      invocation.given[name] = values;
    }
    return true;
  };
  auto* added =
      app.add_option(is_select ? "-s,--select" : option.name, store, option.help)->type_name(option.value_name);
  added->required(option.required);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices).description(""));
  if (option.count == Option::Count::One) return;
  added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  // `--exclude a b` leaves both out, as in dbt.
  if (!option.name.starts_with("-") || option.name == "--exclude" || is_select)
    added->expected(1, -1)->allow_extra_args();
}

CLI::App* declare(CLI::App& program, const Command& command, Invocation& invocation) {
  const auto words = split(command.name, ' ');
  CLI::App* parent = &program;
  if (words.size() > 1) {
    const auto existing = program.get_subcommands([&](CLI::App* app) { return app->get_name() == words[0]; });
    parent = existing.empty() ? program.add_subcommand(words[0], group_summary(words[0]))->require_subcommand(1)
                              : existing[0];
  }
  CLI::App* app = parent->add_subcommand(words.back(), command.summary);
  for (const auto& option : command.options) declare(*app, option, invocation);
  for (const auto& option : implied_options(command.options)) declare(*app, option, invocation, true);
  return app;
}

UsageError usage_error(CLI::App& app, const std::string& name, const CLI::ParseError& error) {
  const auto chosen = app.get_subcommands();
  if (!chosen.empty()) return usage_error(*chosen[0], name + " " + chosen[0]->get_name(), error);
  const std::string help = "see `" + name + " --help`";
  const auto extra = app.remaining();
  std::vector<std::string> names;
  for (const auto* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (extra.empty()) return UsageError(names.empty() ? error.what() : "a command is needed", help);
  if (extra[0].starts_with('-') && extra[0] != "--") {
    for (const auto* option : app.get_options()) names.push_back(option->get_name());
    return UsageError("`" + name + "` has no option `" + extra[0] + "`",
                      did_you_mean(split(extra[0], '=')[0], names, help));
  }
  if (names.empty()) return UsageError(error.what(), help);
  return UsageError("`" + extra[0] + "` is not a command", did_you_mean(extra[0], names, help));
}

}  // namespace

Exit run_program(int argc, char** argv) {
  if (std::getenv(kCompleteVariable) != nullptr) return complete({argv + 1, argv + argc});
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
    return report_failure(usage_error(program, "headwater", error), invocation);
  }

  try {
    respect_memory_cap();
  } catch (const Failure& failure) {
    return report_failure(failure, invocation);
  }
  report::advise_for_target(invocation.value("--target").value_or(""));
  const CancellationScope scope(Cancellation::on_signals());
  try {
    const auto chosen = std::ranges::find_if(apps, [](const CLI::App* app) { return app->parsed(); });
    return commands.at(chosen - apps.begin()).run(invocation);
  } catch (const std::exception& failure) {
    return report_failure(failure, invocation);
  }
}

}  // namespace hw::cli
