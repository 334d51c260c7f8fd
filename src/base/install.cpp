#include "base/install.hpp"

#include <cstdlib>

namespace hw {

std::string_view program_version() { return HEADWATER_VERSION; }

std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::filesystem::path resource_directory() {
  const auto folder = program_path().parent_path();
  const auto beside = folder / "lib/headwater";
  return std::filesystem::exists(beside) ? beside : folder.parent_path() / "lib/headwater";
}

std::filesystem::path python_interpreter() {
  const char* chosen = std::getenv("HEADWATER_PYTHON");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  const auto beside = program_path().parent_path() / "python3";
  return std::filesystem::exists(beside) ? beside : "python3";
}

ProcessSpec python_module(const std::filesystem::path& python, const std::string& module,
                          const std::filesystem::path& directory) {
  // PYTHONSAFEPATH keeps the project's own files from hiding modules of the same name.
  return {
      .arguments = {python.string(), "-m", module},
      .directory = directory,
      .environment = {
          {"PYTHONPATH", (resource_directory() / "python").string()}, {"PYTHONSAFEPATH", "1"}, {"PYTHONUTF8", "1"}}};
}

std::string find_uv() {
  for (const auto& program : {program_path(), python_interpreter()}) {
    if (program.has_parent_path() && std::filesystem::exists(program.parent_path() / "uv"))
      return program.parent_path() / "uv";
  }
  return "uv";
}

}  // namespace hw
