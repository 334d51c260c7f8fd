#include "base/files.hpp"
#include "fuzz.hpp"
#include "project/project.hpp"

void hw::fuzz(const std::string& bytes) {
  static const TemporaryDirectory kFolder;
  write_file(kFolder.path() / "headwater.yml", bytes);
  const bool has_target = bytes.find("prod:") != std::string::npos;
  check_diagnostics(project::load_project(kFolder.path(), {.target = has_target ? "prod" : ""}).diagnostics);
}
