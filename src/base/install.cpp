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

}  // namespace hw
