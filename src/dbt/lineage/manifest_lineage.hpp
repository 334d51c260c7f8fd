#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/hash.hpp"
#include "lineage/graph.hpp"

namespace hw::dbt {

/// How much of a manifest's lineage is known. It counts the columns of models and snapshots.
struct Coverage {
  struct Reason {
    std::string reason;
    std::size_t columns = 0;
  };

  std::size_t columns = 0;
  std::size_t resolved = 0;
  /// The models that may have more columns than were counted.
  std::size_t open_models = 0;
  /// Why the rest are opaque, commonest first.
  std::vector<Reason> reasons;
};

/// The lines that end every answer.
std::string describe(const Coverage& coverage);

/// Fingerprints of a model's compiled SQL, for comparing two manifests. Comments, layout and aliases leave them alone.
/// Where the SQL cannot be read, each is a fingerprint of the whole text.
struct ModelLogic {
  std::vector<Hash> columns;  ///< one for each of the relation's columns in the graph
  Hash rows;
};

struct ManifestLineage {
  /// Spans point into each model's compiled SQL, under the path that dbt writes it to.
  lineage::Graph graph;
  /// Warnings and notes. A model that cannot be read is opaque, and never an error.
  Diagnostics diagnostics;
  Coverage coverage;
  /// By `Relation::name`, for models and snapshots.
  std::map<std::string, ModelLogic> logic;
  std::string adapter;
  bool has_catalog = false;
};

/// Reads a dbt manifest, or the manifest.json in a folder, with the catalog.json beside it if there is one.
/// Throws a Failure that says what to run where the file is of no use.
ManifestLineage manifest_lineage(const std::filesystem::path& manifest, bool use_catalog = true);

}  // namespace hw::dbt
