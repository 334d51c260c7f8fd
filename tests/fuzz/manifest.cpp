#include "dbt/manifest.hpp"

#include "base/files.hpp"
#include "fuzz.hpp"

/// The input is both the manifest and its catalog.
void hw::fuzz(const std::string& bytes) {
  static const TemporaryDirectory kFolder;
  for (const char* name : {"manifest.json", "catalog.json"}) write_file(kFolder.path() / name, bytes);
  const auto manifest = dbt::read_manifest(kFolder.path());
  check_diagnostics(manifest.diagnostics);
  for (const auto& node : manifest.nodes) {
    for (const std::size_t parent : node.depends_on) require(parent < manifest.nodes.size(), "a parent is a node");
    dbt::column_named(node.config.text("unique_key"));
  }
}
