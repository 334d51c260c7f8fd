#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "lineage/graph_index.hpp"
#include "report/openlineage/datasets.hpp"

namespace hw::report::openlineage {

enum class State { Start, Complete, Fail, Abort };

/// One change in the state of the job that builds a relation.
struct Transition {
  State state = State::Start;
  Instant time;
  /// Headwater's. Without one the event describes the code, and its run id changes only when the lineage does.
  std::string run_id;
  /// Outputs beside the relation's own table.
  std::vector<Dataset> sinks;
  std::optional<std::int64_t> rows;
  std::optional<std::string> error;
};

/// One line of JSON: a run event with the schema and columnLineage facets. The job's namespace is
/// OPENLINEAGE_NAMESPACE, or else the project's name. Throws a Failure where a dataset cannot be named.
std::string event_text(const lineage::GraphIndex& index, const Datasets& datasets, const lineage::Relation& relation,
                       const Transition& transition);

}  // namespace hw::report::openlineage
