#include "fuzz.hpp"
#include "project/recorded_schemas.hpp"

void hw::fuzz(const std::string& bytes) {
  Diagnostics diagnostics;
  const auto schemas = project::parse_recorded_schemas(as_source("schemas.yml", bytes), diagnostics);
  check_diagnostics(diagnostics);
  if (!diagnostics.empty()) return;
  const std::string written = project::to_yaml(schemas);
  std::string again;
  try {
    again = project::to_yaml(project::parse_recorded_schemas(make_source("schemas.yml", written), diagnostics));
  } catch (const Failure& failure) {
    again = failure.what();
  }
  require(again == written, "what `pull` writes reads back");
}
