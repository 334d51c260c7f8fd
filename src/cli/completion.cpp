#include "cli/completion.hpp"

#include <algorithm>
#include <map>

#include "analysis/analyser.hpp"
#include "base/text.hpp"
#include "cli/workspace.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

/// Each word with its help.
using Candidates = std::map<std::string, std::string>;

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }

const std::string& kind_of(const Option& option) { return is_positional(option) ? option.name : option.value_name; }

bool takes_path(const Option& option) { return contains_name({"DIR", "FILE", "MANIFEST"}, kind_of(option)); }

/// The words before the cursor, as far as they can be understood.
class Line {
 public:
  void read(const std::string& word) {
    if (awaiting) {
      invocation.given[awaiting->name].push_back(word);
      awaiting.reset();
    } else if (word.starts_with('-')) {
      const std::size_t equals = word.find('=');
      const auto named = std::ranges::find(options, word.substr(0, equals), &Option::name);
      if (named == options.end() || named->count == Option::Count::Flag) return;
      awaiting = *named;
      if (equals != std::string::npos) read(word.substr(equals + 1));
    } else if (!has_command) {
      read_command(word);
    } else if (const auto next = std::ranges::find_if(options, is_positional);
               next != options.end() && next->count == Option::Count::One) {
      options.erase(next);
    }
  }

  [[nodiscard]] Candidates next_command_words() const {
    Candidates words;
    for (const auto& command : commands_) {
      if (!command.name.starts_with(group_)) continue;
      const auto rest = split(command.name.substr(group_.size()), ' ');
      words[rest[0]] = rest.size() == 1 ? command.summary : group_summary(rest[0]);
    }
    return words;
  }

  std::vector<Option> options = common_options();  ///< less the arguments that were given
  std::optional<Option> awaiting;                  ///< the option whose value comes next
  bool has_command = false;
  Invocation invocation;

 private:
  void read_command(const std::string& word) {
    const auto command = std::ranges::find(commands_, group_ + word, &Command::name);
    group_ += word + " ";
    has_command = command != commands_.end();
    if (!has_command) return;
    options = implied_options(command->options);
    options.insert(options.end(), command->options.begin(), command->options.end());
  }

  std::vector<Command> commands_ = all_commands();
  std::string group_;
};

Candidates names_in_project(const std::string& kind, const Invocation& invocation, const std::string& word) {
  Candidates names;
  if (kind == "TARGET") {
    for (const auto& name : project::load_settings(project_root(invocation)).settings.target_names) names[name];
  } else if (kind == "CONNECTION") {
    for (const auto& [name, spec] : open_project(invocation).settings.connections) names[name] = spec.connector.value;
  } else if (kind == "TABLE" || kind == "SELECTOR") {
    const std::string graph = kind == "SELECTOR" ? word.substr(0, word.find_first_not_of("+@")) : "";
    for (const auto& node : open_project(invocation).nodes) {
      names[graph + node.name.str()] = node.kind();
      for (const auto& tag : kind == "SELECTOR" ? node.tags : project::Names()) names[graph + "tag:" += tag];
    }
  } else if (kind == "COLUMN") {
    const project::Project project = open_project(invocation);
    const auto analysis = analysis::analyse(project, {.outside = analysis::Outside::Offline});
    for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
      for (const auto& column : analysis.nodes[id].columns)
        names[project.nodes[id].name.str() + "." + dotted_part(column.name)] = to_string(column.type);
    }
  }
  return names;
}

Candidates values_of(const Option& option, const Invocation& invocation, const std::string& word) {
  Candidates values;
  for (const auto& choice : option.choices) values[choice];
  if (kind_of(option) == "CODE") {
    for (const Code* code : all_codes()) values[std::string(code->id)] = code->title;
  }
  if (!values.empty() || invocation.has("--dbt")) return values;
  try {
    return names_in_project(kind_of(option), invocation, word);
  } catch (const std::exception&) {
    // Without a project that loads, there are no names to offer.
    return {};
  }
}

void print_matching(const Candidates& candidates, const std::string& before, const std::string& word) {
  std::string text;
  for (const auto& [candidate, help] : candidates) {
    if (!candidate.starts_with(word) || std::ranges::any_of(candidate, [](unsigned char c) { return c < ' '; }))
      continue;
    text.append(before).append(candidate).append(help.empty() ? "" : "\t").append(replace_all(help, "\n", " ")) += '\n';
  }
  report::print(text);
}

}  // namespace

Exit complete(const std::vector<std::string>& words) {
  Line line;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) line.read(words[i]);
  std::string word = words.empty() ? "" : words.back();
  std::string before;
  if (const std::size_t equals = word.find('='); word.starts_with("--") && equals != std::string::npos) {
    line.read(word.substr(0, equals));
    before = word.substr(0, equals + 1);
    word.erase(0, equals + 1);
  }

  Candidates candidates;
  if (!line.awaiting && word.starts_with('-')) {
    candidates["--help"] = "Show what the command takes";
    for (const auto& option : line.options) candidates[option.name] = option.help;
  } else if (!line.awaiting && !line.has_command) {
    candidates = line.next_command_words();
  } else if (const auto next = std::ranges::find_if(line.options, is_positional);
             line.awaiting || next != line.options.end()) {
    const Option& option = line.awaiting ? *line.awaiting : *next;
    if (takes_path(option)) return Exit::Problem;
    candidates = values_of(option, line.invocation, word);
  }
  print_matching(candidates, before, word);
  return Exit::Success;
}

}  // namespace hw::cli
