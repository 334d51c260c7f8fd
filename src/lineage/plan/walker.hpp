#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lineage/plan/expressions.hpp"
#include "lineage/plan_resolver.hpp"

namespace hw::lineage::walk {

/// Walks one plan from its leaves up.
class Walker {
 public:
  explicit Walker(const TableLookup& lookup) : lookup_(lookup) {}

  Rows run(const plan::Operator& root);
  /// The rows that `write` is given. It is the last child of each operator between `root` and it.
  Rows run_until(const plan::Operator& root, const plan::Operator& write);
  [[nodiscard]] const std::set<std::string>& relations() const { return relations_; }

 private:
  void visit(const plan::Operator& node, Rows& result);
  void visit_correlated(const plan::Operator& node, const plan::Join& step, std::vector<Rows>& inputs);
  void visit_recursion(const plan::Operator& node, const plan::Recursion& step, std::vector<Rows>& inputs);
  void apply(const plan::Operator& node, std::vector<Rows>& inputs);
  Rows scan(const plan::Scan& step);

  const TableLookup& lookup_;
  std::set<std::string> relations_;
  std::map<std::size_t, Rows> ctes_;
  std::vector<Values> outer_columns_;  ///< of each enclosing correlated subquery
  std::size_t outer_column_count_ = 0;
  std::size_t recursion_depth_ = 0;
};

/// The rows of a table that `facts` describe.
Rows to_rows(const QueryFacts& facts);

}  // namespace hw::lineage::walk
