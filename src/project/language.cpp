#include "project/language.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "project/discovery.hpp"

namespace hw::project {
namespace {

/// False only where each quote is surely closed on the line.
bool may_open_string(const std::string& line) {
  int kinds = 0;
  for (const char quote : {'"', '\'', '`'}) {
    const auto count = std::ranges::count(line, quote);
    if (count % 2 == 1) return true;
    kinds += count > 0 ? 1 : 0;
  }
  return kinds > 1 || line.find("<<") != std::string::npos || line.find('\\') != std::string::npos;
}

}  // namespace

const Language* language_of(std::string_view path) {
  for (const Language& language : kLanguages) {
    if (has_extension(path, language.extension)) return &language;
  }
  return nullptr;
}

bool is_script_module(std::string_view path) {
  if (language_of(path) == nullptr) return false;
  return file_stem(path).starts_with('_') || has_extension(path, ".d.ts") ||
         path.find("/node_modules/") != std::string_view::npos;
}

std::vector<std::string> model_extensions() {
  std::vector<std::string> extensions{".sql"};
  for (const Language& language : kLanguages) extensions.emplace_back(language.extension);
  return extensions;
}

Hash code_hash(const std::string& path, std::string_view text) {
  const Language* language = language_of(path);
  bool may_be_in_string = language == nullptr;
  Hasher hasher;
  for (const auto& line : split(text, '\n')) {
    if (!may_be_in_string && (trim(line).empty() || trim(line).starts_with(language->comment))) continue;
    hasher.add(line);
    may_be_in_string = may_be_in_string || may_open_string(line);
  }
  return hasher.finish();
}

}  // namespace hw::project
