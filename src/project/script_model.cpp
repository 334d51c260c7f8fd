#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "project/config_reader.hpp"
#include "project/discovery.hpp"
#include "project/files.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

const Code kNoSuchVariable{"HW1903", "a script names a variable that the project lacks",
                           "`@vars` names the variables that a script model is given. Each must be under `vars:` in "
                           "headwater.yml."};

/// The files that a script imports, directly or not. Each path is tried from the folder of the file that has it, from
/// the script's, and from the project's, where the script runs.
std::vector<SourcePtr> modules_of(const FileProvider& files, const SourcePtr& script) {
  std::vector<SourcePtr> found{script};
  std::set<std::string> tried{script->path};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const SourcePtr file = found[next];
    const Language* language = language_of(file->path);
    if (language == nullptr) language = language_of(script->path);
    for (const auto& name : language->imports(file->text)) {
      for (const fs::path& from : {fs::path(file->path), fs::path(script->path), fs::path()}) {
        const std::string path = (from.parent_path() / name).lexically_normal();
        if (!tried.insert(path).second || !files.has(path)) continue;
        Diagnostics no_code;  // such as a folder of that name
        attempt(no_code, [&] { found.push_back(files.read(path)); });
      }
    }
  }
  found.erase(found.begin());
  std::ranges::sort(found, {}, [](const SourcePtr& file) { return file->path; });
  return found;
}

Hash code_and_libraries(const Project& project, const SourcePtr& file, const ScriptModel& script) {
  Hasher hasher;
  hasher.add(code_hash(file->path, file->text));
  for (const auto& module : script.modules) hasher.add(code_hash(module->path, module->text));
  for (const auto& name : split(script.language->lock_files, ' ')) {
    // A project may be one folder of a larger package.
    for (fs::path folder = project.root; !name.empty() && folder.has_relative_path(); folder = folder.parent_path()) {
      if (std::error_code absent; !fs::is_regular_file(folder / name, absent)) continue;
      hasher.add(name).add(hash_file(folder / name));
      break;
    }
  }
  return hasher.finish();
}

void refuse_windows_line_ends(const SourcePtr& file, Diagnostics& diagnostics) {
  const std::size_t at = file->text.find("\r\n");
  if (at == std::string::npos || !has_extension(file->path, ".sh")) return;
  diagnostics.push_back(error(kScriptBytes,
                              "this script has Windows line ends, which Bash takes for part of each command",
                              {file, at, 1}, "save it with LF, and put `*.sh text eol=lf` in .gitattributes"));
}

void add_variable(const Settings& settings, const Word& name, Variables& variables) {
  std::vector<std::string> known;
  for (const auto& [key, value] : settings.vars) {
    known.push_back(key);
    if (!iequals(key, name.value)) continue;
    variables.emplace(name.value, value);
    return;
  }
  for (const auto& [key, why] : settings.unset_vars) {
    if (iequals(key, name.value)) throw Failure(why);
  }
  throw Failure(kNoSuchVariable, fmt::format("there is no variable `{}`", name.value), name.span,
                did_you_mean(name.value, known, "add it under `vars:` in headwater.yml"));
}

}  // namespace

ScriptModel script_model(const Project& project, const SourcePtr& file, const NodeOptions& own,
                         Diagnostics& diagnostics) {
  ScriptModel script{.language = language_of(file->path), .reads = own.reads, .timeout = own.timeout};
  for (const auto& input : own.reads) {
    if (!input.format || script.language->opens_inputs) continue;
    diagnostics.push_back(error(kConflict, fmt::format("`format=` has no effect in {}", script.language->name),
                                input.span, "remove it: it is for Bash models"));
  }
  for (const auto& name : own.variables) {
    attempt(diagnostics, [&] { add_variable(project.settings, name, script.variables); });
  }
  if (project.files) script.modules = modules_of(*project.files, file);
  refuse_windows_line_ends(file, diagnostics);
  for (const auto& module : script.modules) refuse_windows_line_ends(module, diagnostics);
  if (own.is_pure) attempt(diagnostics, [&] { script.pure_code = code_and_libraries(project, file, script); });
  return script;
}

}  // namespace hw::project
