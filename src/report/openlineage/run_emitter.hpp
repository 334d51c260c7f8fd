#pragma once

#include <memory>
#include <optional>
#include <set>

#include "report/openlineage/events.hpp"
#include "report/openlineage/transport.hpp"
#include "run/context.hpp"
#include "run/events.hpp"

namespace hw::report::openlineage {

/// Tells the environment's OpenLineage server, if it names one, of each table that a run builds. It never throws.
class RunEmitter {
 public:
  explicit RunEmitter(const run::Context& context) : context_(context) {}

  void operator()(const run::Event& event);
  /// Waits for the events to be sent. Gives a warning if some were not.
  std::optional<Diagnostic> finish();

 private:
  void start(const RelationName& name);
  void end(const run::NodeResult& result);
  void emit(const RelationName& name, Transition transition);

  const run::Context& context_;
  std::optional<Transport> transport_;
  std::optional<Datasets> datasets_;
  /// What `graph_` was built from.
  std::shared_ptr<const analysis::Analysis> analysis_;
  lineage::Graph graph_;
  std::optional<lineage::GraphIndex> index_;
  std::set<RelationName> started_;
  std::optional<Diagnostic> problem_;
};

}  // namespace hw::report::openlineage
