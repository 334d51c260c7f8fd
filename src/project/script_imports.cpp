// These look for names and parse nothing, so they find more than is imported. That costs a rebuild at most.

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "project/discovery.hpp"
#include "project/language.hpp"

namespace hw::project {
namespace {

/// The longest runs of letters, digits, underscores and `others`.
std::vector<std::string> runs_of(std::string_view text, std::string_view others) {
  std::vector<std::string> runs(1);
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || byte >= 0x80 || c == '_' || others.find(c) != std::string_view::npos) {
      runs.back() += c;
    } else if (!runs.back().empty()) {
      runs.emplace_back();
    }
  }
  if (runs.back().empty()) runs.pop_back();
  return runs;
}

bool has_any_extension(std::string_view path, const std::string& extensions) {
  return std::ranges::any_of(split(extensions, ' '), [&](const auto& one) { return has_extension(path, one); });
}

/// What is in quotes and starts with ./ or ../.
std::vector<std::string> relative_specifiers(std::string_view code) {
  std::vector<std::string> found;
  for (std::size_t at = 0; (at = code.find_first_of("\"'`", at)) != std::string_view::npos; ++at) {
    const std::string_view rest = code.substr(at + 1);
    const std::string_view text = rest.substr(0, rest.find_first_of(std::string{code[at], '\n'}));
    if (text.starts_with("./") || text.starts_with("../") || text == "." || text == "..") found.emplace_back(text);
  }
  return found;
}

}  // namespace

std::vector<std::string> python_imports(std::string_view code) {
  std::vector<std::string> paths;
  const auto add = [&](const std::string& module) {
    const auto dots = std::min(module.find_first_not_of('.'), module.size());
    std::string folder;
    for (std::size_t i = 1; i < dots; ++i) folder += "../";
    for (const auto& part : runs_of(module, "")) {
      paths.push_back(folder + part + ".py");
      folder += part + "/";
      paths.push_back(folder + "__init__.py");
    }
  };
  std::string statement;
  for (const auto& line : split(code, '\n')) {
    statement += line + " ";
    const auto words = runs_of(statement, ".");
    const auto keyword = std::ranges::find(words, "import");
    const bool goes_on =
        trim(line).ends_with('\\') || std::ranges::count(statement, '(') > std::ranges::count(statement, ')');
    if (keyword != words.end() && goes_on) continue;
    statement.clear();
    if (keyword == words.end()) continue;
    const std::string package = keyword - words.begin() >= 2 && *(keyword - 2) == "from" ? *(keyword - 1) : "";
    add(package);
    const std::string prefix = package.empty() || package.ends_with('.') ? package : package + ".";
    for (auto name = keyword + 1; name != words.end(); ++name) add(prefix + *name);
  }
  return paths;
}

std::vector<std::string> typescript_imports(std::string_view code) {
  std::vector<std::string> paths;
  for (const auto& name : relative_specifiers(code)) {
    if (has_any_extension(name, ".ts .mts .cts .tsx .js .mjs .cjs .jsx .json")) paths.push_back(name);
    if (has_any_extension(name, ".js .mjs .cjs")) paths.push_back(name.substr(0, name.size() - 2) + "ts");
    for (const char* ending : {".ts", ".tsx", ".js", ".json", "/index.ts", "/index.js"}) paths.push_back(name + ending);
  }
  return paths;
}

std::vector<std::string> bash_imports(std::string_view code) {
  std::vector<std::string> paths;
  for (const auto& word : runs_of(code, "./-$")) {
    if (!has_any_extension(word, ".sh .bash .awk .jq .sed .py .pl .rb .js .mjs .ts .sql")) continue;
    // What comes before the slash, as in "$here/_lib.sh" and "$(dirname "$0")/_lib.sh", stands for some folder.
    const bool has_folder = word.starts_with('$') || word.starts_with('/');
    paths.push_back(has_folder ? word.substr(word.find('/') + 1) : word);
  }
  return paths;
}

}  // namespace hw::project
