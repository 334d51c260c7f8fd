#pragma once

#include <optional>
#include <set>
#include <vector>

#include "run/deploy/fleet.hpp"

namespace hw::run::deploy {

/// The job that a continuous model asks for.
struct Wanted {
  const project::Node& node;
  std::string sink;  ///< a `sink_key`; empty where the model has no sink
  /// Nothing where the model has errors.
  std::optional<engines::flink::JobDefinition> definition;
  Label label;
  std::vector<const project::Node*> sources;
};

struct Selection {
  std::vector<Wanted> models;
  /// Of those models, their sources and the project's own files.
  Diagnostics diagnostics;
  /// No selector was given, so the jobs that no model asks for are meant too.
  bool is_everything = false;
};

/// Opens no connection.
Selection select_models(const project::Project& project, const Selectors& selectors, Fleet& fleet);

/// The selection's live jobs that write a topic which no continuous model has for its sink.
std::vector<Job> orphans_of(const project::Project& project, const Selection& selection, const Fleet& fleet);

}  // namespace hw::run::deploy
