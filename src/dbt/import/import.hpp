#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "dbt/manifest.hpp"

namespace hw::dbt {

/// Something that a person should read.
struct Remark {
  std::string id;  ///< dbt's unique id, or the name of a section of the manifest
  std::string message;
  /// False where it is not part of the project: its file, if it has one, is in unconverted/.
  bool converted = true;
};

/// A table whose rows cannot be computed again.
struct KeptTable {
  const Node* node = nullptr;
  RelationName name;
};

struct ImportedProject {
  std::map<std::string, std::string> files;             ///< by path in the project
  std::map<std::string, std::filesystem::path> copies;  ///< seeds, by path in the project
  std::map<std::string, std::size_t> counts;            ///< of what was converted: "model", "seed", "source", "test"
  std::vector<Remark> remarks;
  std::vector<KeptTable> kept;  ///< each after those that it reads
};

/// Gives the seeds that no catalog lists the types that dbt gives them.
void type_seeds(Manifest& manifest);

/// The files of a Headwater project that means what the dbt project does. Writes nothing.
/// `database` is dbt's DuckDB file, from which the sources load. Throws a Failure for another warehouse's manifest.
ImportedProject import_project(const Manifest& manifest, const std::optional<std::filesystem::path>& database);

}  // namespace hw::dbt
