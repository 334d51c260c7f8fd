#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"

namespace hw::project {

/// How rows pass between Headwater and a script.
enum class Exchange { Parquet, Csv, Objects };

/// Each gives the files that some code may import, as paths from that code's folder. Most do not exist.
std::vector<std::string> python_imports(std::string_view code);
std::vector<std::string> typescript_imports(std::string_view code);
std::vector<std::string> bash_imports(std::string_view code);

/// A language that script models are written in. `run/languages/` has a folder that runs each.
struct Language {
  enum class Id { Python, TypeScript, Bash };

  Id id;
  std::string_view name;
  std::string_view extension;
  std::string_view comment;  ///< starts a comment that runs to the end of its line
  Exchange exchange;         ///< of its result, and of each input that names no `format=`
  std::vector<std::string> (*imports)(std::string_view code);
  /// The files that fix the versions of its libraries, with spaces between them.
  std::string_view lock_files;
  /// Its scripts open their inputs themselves, as files that are named after the tables.
  bool opens_inputs = false;
  /// Lakes hold fingerprints of its models that cover only their own file and their inputs' rows. Any more would set
  /// off `@on_logic_change` at an upgrade.
  bool has_narrow_fingerprints = false;
};

inline constexpr std::array kLanguages{
    Language{.id = Language::Id::Python,
             .name = "Python",
             .extension = ".py",
             .comment = "#",
             .exchange = Exchange::Parquet,
             .imports = python_imports,
             .lock_files = "headwater.lock",
             .has_narrow_fingerprints = true},
    Language{.id = Language::Id::TypeScript,
             .name = "TypeScript",
             .extension = ".ts",
             .comment = "//",
             .exchange = Exchange::Objects,
             .imports = typescript_imports,
             .lock_files = "package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock"},
    Language{.id = Language::Id::Bash,
             .name = "Bash",
             .extension = ".sh",
             .comment = "#",
             .exchange = Exchange::Csv,
             .imports = bash_imports,
             .opens_inputs = true},
};

/// Null for a file that is no script.
const Language* language_of(std::string_view path);

/// Whether a script is no model. As in any Python package, a leading underscore marks a module that others import.
bool is_script_module(std::string_view path);

/// ".sql", and that of each language.
std::vector<std::string> model_extensions();

/// Of a file of code, without the blank lines and comments that cannot be inside a string.
Hash code_hash(const std::string& path, std::string_view text);

}  // namespace hw::project
