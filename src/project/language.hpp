#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace hw::project {

/// A language that script models are written in. `run/languages/` has a folder that runs each.
struct Language {
  enum class Id { Python };

  Id id;
  std::string_view name;
  std::string_view extension;
  std::string_view comment;  ///< starts a comment that runs to the end of its line
};

inline constexpr std::array kLanguages{Language{Language::Id::Python, "Python", ".py", "#"}};

/// Null for a file that is no script.
const Language* language_of(std::string_view path);

/// As in any Python package, a leading underscore marks a module that others import, and not a model.
bool is_script_module(std::string_view path);

/// ".sql", and that of each language.
std::vector<std::string> model_extensions();

}  // namespace hw::project
