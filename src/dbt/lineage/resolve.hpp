#pragma once

#include <optional>
#include <vector>

#include "dbt/lineage/plans.hpp"
#include "dbt/lineage/relations.hpp"

namespace hw::dbt {

/// A model as the syntax resolver reads it.
struct Reading {
  lineage::syntax::Resolved resolved;
  std::vector<Reference> references;
  /// Where it names a table that is no node, and why that is none.
  std::vector<std::pair<std::optional<std::size_t>, std::string>> strangers;
};

/// Resolves a manifest's nodes, parents first.
class Resolver {
 public:
  /// `all_tests` also parses the tests whose column is known without their SQL.
  explicit Resolver(const Manifest& manifest, bool all_tests = false);

  /// With what is known of its parents so far. The node's SQL must have been parsed.
  [[nodiscard]] Reading read(std::size_t node) const;
  /// Resolves every node, and lists the columns that are read through `*`.
  void resolve_all();

  std::vector<ModelSql> models;
  std::vector<NodeLineage> nodes;
  Diagnostics diagnostics;

 private:
  void resolve_level(const std::vector<std::size_t>& level);
  void take_listed(std::size_t node);
  void take_reading(std::size_t node, const lineage::syntax::Resolved& resolved);
  void take_plan(std::size_t node, const Planned& planned);
  void finish(std::size_t node, const Columns* bound);
  void report(std::size_t node, const Reading& reading);
  void add_test(std::size_t test);

  const Manifest& manifest_;
  duck::Connection connection_;
  Planner planner_;
  TableNames names_;
  lineage::syntax::NameSet functions_;
};

}  // namespace hw::dbt
