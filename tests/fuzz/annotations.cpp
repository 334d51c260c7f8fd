#include "fuzz.hpp"
#include "project/project.hpp"

void hw::fuzz(const std::string& bytes) {
  Diagnostics diagnostics;
  const auto file = as_source(bytes.starts_with('#') ? "models/a/b.py" : "models/a/b.sql", bytes);
  const project::Node node = project::parse_model({}, file, diagnostics);
  check_diagnostics(diagnostics);
  require(node.malformed == has_errors(diagnostics), "a model is malformed just where it has errors");
  require(parse_relation_name(node.name.str()) == node.name, "a model's name reads back");
}
