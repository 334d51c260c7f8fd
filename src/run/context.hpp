#pragma once

#include <map>
#include <memory>
#include <set>

#include "analysis/analyser.hpp"
#include "lake/journal.hpp"
#include "run/request.hpp"

namespace hw::run {

using project::NodeId;

class Deferral;

/// What planning and building both work from.
struct Context {
  const project::Project& project;
  /// Replaced during a run, each time that a model's columns are discovered.
  std::shared_ptr<const analysis::Analysis> analysis;
  const RunOptions& options;
  lake::Journal journal;
  const Deferral* deferral = nullptr;
  Instant time = now();
  /// Writes with a higher sequence number are this run's own.
  std::int64_t first_sequence = journal.state().last_sequence;
  Checkpoint checkpoint;
  /// A view's content follows its inputs', so its versions are worked out on the way and not read from the lake.
  std::map<NodeId, lake::Versions> view_versions;
  analysis::Analyser analyser;  ///< that gave `analysis`
  /// In a plan: the sources whose log has nothing new.
  std::set<NodeId> quiet;

  [[nodiscard]] const project::Node& node(NodeId id) const { return project.nodes[id]; }
  /// The node with the text and the statements that its template gave.
  [[nodiscard]] const project::Node& rendered(NodeId id) const;
  [[nodiscard]] const analysis::NodeAnalysis& analysed(NodeId id) const { return analysis->nodes[id]; }
  [[nodiscard]] const project::Strategy& strategy(NodeId id) const { return node(id).write.strategy.value; }
  [[nodiscard]] const project::strategy::Traits& traits(NodeId id) const { return node(id).write.traits(); }

  template <class Strategy>
  [[nodiscard]] const Strategy* strategy_as(NodeId id) const {
    return std::get_if<Strategy>(&strategy(id));
  }

  /// Whether it is bound, and has no error.
  [[nodiscard]] bool is_sound(NodeId id) const;
  /// The table that a model which reads this node gets: the deferred target's, or this lake's.
  [[nodiscard]] const lake::StoredTable* readable(NodeId id) const;
  [[nodiscard]] bool is_deferred(NodeId id) const;
  /// The tables and views that a node reads, directly or through views.
  [[nodiscard]] std::set<NodeId> reads_through_views(NodeId id) const;
  /// Whether a restatement holds all of a kept table's rows against its query, whatever its cursor says.
  [[nodiscard]] bool restates_rows(NodeId id) const;
  /// Whether the open transaction may have written what the node reads, directly or through views as they are stored.
  [[nodiscard]] bool reads_uncommitted(NodeId id) const;
  /// The table that the node's next write adds to. Null where it starts from nothing.
  [[nodiscard]] const lake::StoredTable* continued(NodeId id) const;
};

}  // namespace hw::run
