#include "project/language.hpp"

#include "project/discovery.hpp"

namespace hw::project {

const Language* language_of(std::string_view path) {
  for (const Language& language : kLanguages) {
    if (has_extension(path, language.extension)) return &language;
  }
  return nullptr;
}

bool is_script_module(std::string_view path) {
  return language_of(path) != nullptr && file_stem(path).starts_with('_');
}

std::vector<std::string> model_extensions() {
  std::vector<std::string> extensions{".sql"};
  for (const Language& language : kLanguages) extensions.emplace_back(language.extension);
  return extensions;
}

}  // namespace hw::project
