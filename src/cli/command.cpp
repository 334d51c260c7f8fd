#include "cli/command.hpp"

#include <algorithm>

#include "base/diagnostic.hpp"
#include "base/text.hpp"

namespace hw::cli {

Option flag(std::string name, std::string help) { return {std::move(name), std::move(help)}; }

Option option(std::string name, std::string value_name, std::string help) {
  return {std::move(name), std::move(help), Option::Count::One, std::move(value_name)};
}

Option repeated(std::string name, std::string value_name, std::string help) {
  return {std::move(name), std::move(help), Option::Count::Many, std::move(value_name)};
}

Option choice(std::string name, std::vector<std::string> choices, std::string help) {
  return {std::move(name), std::move(help), Option::Count::One, join(choices, "|"), false, std::move(choices)};
}

Option argument(std::string name, std::string help) {
  return {std::move(name), std::move(help), Option::Count::One, "", true};
}

Option optional_argument(std::string name, std::string help) { return option(std::move(name), "", std::move(help)); }

Option arguments(std::string name, std::string help) { return repeated(std::move(name), "", std::move(help)); }

Option required(Option option) {
  option.required = true;
  return option;
}

Option json_option() { return flag("--json", "Print the result as JSON"); }

Option var_option() { return repeated("--var", "NAME=VALUE", "Set a variable"); }

Option selector_option() {
  return arguments("SELECTOR", "marts.orders, marts.*, +name, name+, tag:x or changed:GIT_REF; all by default");
}

Option exclude_option() { return repeated("--exclude", "SELECTOR", "Leave these out"); }

Option offline_option() { return flag("--offline", "Open no connection, and skip what needs one"); }

const std::vector<Option>& common_options() {
  static const std::vector<Option> kOptions = {
      option("--project", "DIR", "The project's folder; by default the nearest one upward"),
      option("--target", "TARGET", "The target to use; by default $HEADWATER_TARGET, else the lake in lake/")};
  return kOptions;
}

std::vector<Option> implied_options(const std::vector<Option>& own) {
  const auto has = [&](const char* name) { return std::ranges::count(own, name, &Option::name) > 0; };
  std::vector<Option> options = common_options();
  options.push_back(option("--profiles-dir", "DIR", "In a dbt project, the folder of profiles.yml"));
  options.push_back(option("--vars", "YAML", "In a dbt project, set variables"));
  if (has("--exclude")) {
    options.push_back(repeated("--select", "SELECTOR", "The same as SELECTOR; also -s"));
    options.push_back(option("--selector", "NAME", "In a dbt project, select what selectors.yml names"));
    options.push_back(option("--state", "DIR", "In a dbt project, the artifacts that state: and result: compare with"));
  }
  return options;
}

std::optional<std::string> Invocation::value(const std::string& name) const {
  const auto all = values(name);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::vector<std::string> Invocation::values(const std::string& name) const {
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>() : found->second;
}

std::string output_format(const Invocation& invocation, const char* otherwise) {
  const std::optional<std::string> format = invocation.value("--format");
  if (!invocation.has("--json")) return format.value_or(otherwise);
  if (format && format != "json") throw UsageError("--json and --format " + *format + " disagree", "give only one");
  return "json";
}

std::string group_summary(const std::string& word) {
  std::vector<std::string> parts;
  for (const Command& command : all_commands()) {
    if (command.name.starts_with(word + " ")) parts.push_back("`" + command.name + "`: " + command.summary);
  }
  return join(parts, ". ");
}

}  // namespace hw::cli
