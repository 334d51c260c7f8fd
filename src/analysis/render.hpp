#pragma once

#include <functional>
#include <optional>

#include "analysis/bind/scripts.hpp"

namespace hw::analysis {

/// A template asked about a node that is not settled yet.
struct Unsettled : std::exception {
  explicit Unsettled(NodeId node) : node(node) {}
  NodeId node;
};

/// The columns of the stored table that a node's next write adds to. Null where it starts from nothing.
const Columns* continued_columns(const project::Project& project, NodeId id, const AnalysisOptions& options);

/// Answers one template from the analysis so far. Only questions about rows go to the lake.
class AnalysedWarehouse : public project::Warehouse {
 public:
  /// `asker` is nothing for a test. `must_wait` says whether to throw Unsettled for a node.
  AnalysedWarehouse(const project::Project& project, const Analysis& analysis, const AnalysisOptions& options,
                    ScriptAnalyser& scripts, std::optional<NodeId> asker, std::function<bool(NodeId)> must_wait);

  std::optional<Relation> find(const RelationName& name) override;
  Columns describe(const duck::Sql& query) override;
  Rows query(const duck::Sql& query) override;
  bool continues() override;
  bool is_full_refresh() override;
  duck::Connection& running() override;

 private:
  [[nodiscard]] bool is_reached() const;
  [[nodiscard]] std::optional<Relation> stored(const RelationName& name) const;
  std::vector<RelationName> tables_in(const duck::Sql& query);
  /// Creates the project's macros that it calls.
  duck::Sql prepared(duck::Connection& connection, const duck::Sql& query) const;

  const project::Project& project_;
  const Analysis& analysis_;
  const AnalysisOptions& options_;
  ScriptAnalyser& scripts_;
  std::optional<NodeId> asker_;
  std::function<bool(NodeId)> must_wait_;
};

/// `node` as it is once rendered.
std::shared_ptr<const project::Node> with_rendering(project::Node node, project::Rendering rendering);

/// `node` with its query inside another, where DuckDB numbers the columns that share a name. Null where none do.
std::shared_ptr<const project::Node> with_distinct_names(const project::Node& node, const Columns& columns);

}  // namespace hw::analysis
