#include "project/selectors.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>

#include "base/diagnostic.hpp"
#include "base/text.hpp"
#include "project/config_reader.hpp"

namespace hw::project {
namespace {

using Marks = std::vector<bool>;
using Edges = std::vector<std::vector<std::size_t>>;

constexpr std::size_t kAllTheWay = std::numeric_limits<std::size_t>::max();
constexpr const char* kForms =
    "write a selector as marts.orders, marts.*, +name, name+2, @name, tag:x or path:models/x";

const std::vector<std::string> kDbtMethods = {
    "access:", "exposure:", "file:",  "fqn:", "group:",     "package:",   "path:",      "resource_type:",
    "result:", "source:",   "state:", "tag:", "test_name:", "test_type:", "unit_test:", "version:"};

/// One selector without commas: what it names, and how far it reaches from there.
struct Term {
  std::string target;
  std::size_t up = 0;
  std::size_t down = 0;
  bool with_all_inputs = false;  ///< `@`
};

std::size_t depth(std::string_view digits) { return parse_integer(digits).value_or(kAllTheWay); }

Term parse_term(std::string_view whole) {
  constexpr const char* kDigits = "0123456789";
  Term term;
  std::string_view text = whole;
  term.with_all_inputs = text.starts_with('@');
  if (term.with_all_inputs) text.remove_prefix(1);
  if (const auto at = text.find_first_not_of(kDigits); at < text.size() - 1 && !text.empty() && text[at] == '+') {
    term.up = depth(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  if (const auto at = text.find_last_not_of(kDigits); at < text.size() && text[at] == '+') {
    term.down = depth(text.substr(at + 1));
    text = text.substr(0, at);
  }
  if (text.empty() || text.starts_with('+') || text.ends_with('+') ||
      (term.with_all_inputs && (term.up != 0 || term.down != 0))) {
    throw UsageError(fmt::format("the selector `{}` is malformed", whole), kForms);
  }
  term.target = text;
  return term;
}

std::vector<std::string> split_outside_quotes(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  for (const char c : text) {
    quoted = quoted != (c == '"');
    if (c == separator && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

bool matches(const std::string& pattern, const std::string& text) {
  if (iequals(pattern, text)) return true;
  return pattern.find_first_of("*?[") != std::string::npos &&
         fnmatch(lower(pattern).c_str(), lower(text).c_str(), FNM_NOESCAPE) == 0;
}

bool any(const Marks& marks) { return std::find(marks.begin(), marks.end(), true) != marks.end(); }

void add(Marks& marks, const Marks& more) {
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] || more[i];
}

/// `marks`, and whatever is within `steps` edges of them.
Marks reach(Marks marks, const Edges& edges, std::size_t steps) {
  std::vector<std::size_t> frontier;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i]) frontier.push_back(i);
  }
  for (; steps > 0 && !frontier.empty(); --steps) {
    std::vector<std::size_t> next;
    for (const std::size_t from : frontier) {
      for (const std::size_t to : edges[from]) {
        if (!marks[to]) next.push_back(to);
        marks[to] = true;
      }
    }
    frontier = std::move(next);
  }
  return marks;
}

class Selector {
 public:
  Selector(const std::vector<Selectable>& nodes, const Selection& selection)
      : nodes_(nodes), selection_(selection), children_(nodes.size()) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      parents_.push_back(nodes[i].parents);
      for (const std::size_t parent : nodes[i].parents) children_[parent].push_back(i);
    }
  }

  /// Spaces join selectors as arguments do, unless they are part of a name or a path.
  [[nodiscard]] Marks any_of(const std::vector<std::string>& arguments) const {
    Marks marks(nodes_.size());
    for (const auto& argument : arguments) {
      if (trim(argument).empty()) throw UsageError("a selector is empty", kForms);
      const bool is_one =
          argument.find_first_of(" ,") != std::string::npos && any(literal(parse_term(argument).target));
      if (is_one) add(marks, evaluate(argument));
      for (const auto& part : is_one ? std::vector<std::string>() : split_outside_quotes(argument, ' ')) {
        if (!part.empty()) add(marks, all_of(part));
      }
    }
    return marks;
  }

 private:
  template <class Test>
  [[nodiscard]] Marks where(Test test) const {
    Marks marks;
    for (const auto& node : nodes_) marks.push_back(test(node));
    return marks;
  }

  [[nodiscard]] Marks all_of(std::string_view selector) const {
    Marks marks(nodes_.size(), true);
    for (const auto& part : split_outside_quotes(selector, ',')) {
      if (part.empty()) throw UsageError(fmt::format("the selector `{}` is malformed", selector), kForms);
      const Marks more = evaluate(part);
      for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] && more[i];
    }
    return marks;
  }

  [[nodiscard]] Marks evaluate(std::string_view text) const {
    const Term term = parse_term(text);
    const Marks start = resolve(term.target);
    if (term.with_all_inputs) return reach(reach(start, children_, kAllTheWay), parents_, kAllTheWay);
    Marks marks = reach(start, parents_, term.up);
    add(marks, reach(start, children_, term.down));
    return marks;
  }

  [[nodiscard]] Marks by_name(const std::string& pattern) const {
    const auto parts = parse_dotted(pattern).value_or(std::vector<std::string>());
    return where([&](const Selectable& node) {
      const auto& [schema, table] = node.name;
      if (parts.size() == 1 && (matches(parts[0], table) || iequals(parts[0], schema))) return true;
      if (parts.size() == 2 && matches(parts[0], schema) && matches(parts[1], table)) return true;
      const auto is_named = [&](const auto& alias) {
        return (alias.find(':') == std::string::npos) == (pattern.find(':') == std::string::npos) &&
               matches(pattern, alias);
      };
      return std::ranges::any_of(node.aliases, is_named) || std::ranges::any_of(node.labels, is_named);
    });
  }

  [[nodiscard]] Marks by_path(const std::string& written) const {
    const std::string path = std::filesystem::path(written + "/").lexically_normal().parent_path();
    return where([&](const Selectable& node) {
      return matches(path, node.path) || node.path.starts_with(path + "/") || matches(path + "/*", node.path) ||
             iequals(path, node.path.substr(node.path.rfind('/') + 1));
    });
  }

  [[nodiscard]] Marks by_tag(const std::string& tag) const {
    const std::string unquoted = join(parse_dotted(tag).value_or(std::vector{tag}), ".");
    return where([&](const Selectable& node) {
      return std::ranges::any_of(node.tags,
                                 [&](const auto& own) { return matches(tag, own) || matches(unquoted, own); });
    });
  }

  [[nodiscard]] Marks changed_since(const std::string& git_ref) const {
    if (git_ref.empty()) throw UsageError("`changed:` needs a Git reference", "write changed:main");
    if (!selection_.changed) throw UsageError("`changed:` cannot be used here", "name the models");
    std::set<std::string> keys;
    for (const auto& name : selection_.changed(git_ref)) keys.insert(name.key());
    return where([&](const Selectable& node) { return keys.contains(node.name.key()); });
  }

  /// What the project's own names, paths and tags give, which may be nothing.
  [[nodiscard]] Marks literal(const std::string& target) const {
    if (target.starts_with("tag:")) return by_tag(target.substr(4));
    if (target.starts_with("path:")) return by_path(target.substr(5));
    Marks marks = by_name(target);
    return any(marks) ? marks : by_path(target);
  }

  [[nodiscard]] Marks resolve(const std::string& target) const {
    if (target.starts_with("changed:")) return changed_since(target.substr(8));
    Marks marks = literal(target);
    if (any(marks)) return marks;
    const auto colon = target.find(':');
    const std::string method = colon == std::string::npos ? "" : target.substr(0, colon + 1);
    if (selection_.has_dbt_methods && (method.starts_with("config.") || contains_name(kDbtMethods, method)))
      return marks;
    if (!method.empty() && method != "tag:" && method != "path:") {
      throw UsageError(fmt::format("`{}` is not a way to select", method),
                       choose_from(method, {"tag:", "path:", "changed:"}));
    }
    std::vector<std::string> known;
    for (const auto& node : nodes_) {
      known.insert(known.end(), {node.name.str(), node.name.table, node.name.schema + ".*", method + node.path});
      for (const auto& tag : node.tags) known.push_back("tag:" + tag);
    }
    throw UsageError(fmt::format("`{}` selects nothing", target),
                     did_you_mean(target, known, "`headwater ls` lists what the project has"));
  }

  const std::vector<Selectable>& nodes_;
  const Selection& selection_;
  Edges parents_;
  Edges children_;
};

}  // namespace

std::vector<bool> select(const std::vector<Selectable>& nodes, const Selection& selection) {
  const Selector selector(nodes, selection);
  Marks marks = selection.include.empty() ? Marks(nodes.size(), true) : selector.any_of(selection.include);
  const Marks excluded = selector.any_of(selection.exclude);
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] && !excluded[i];
  return marks;
}

}  // namespace hw::project
