#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dbt/sql/model_sql.hpp"
#include "lineage/facts.hpp"

namespace hw::dbt {

/// A catalog's columns with DuckDB's nearest types. Nothing where one has no such type.
std::optional<Columns> typed_columns(const std::vector<ListedColumn>& listed);

struct Planned {
  Columns columns;
  lineage::QueryFacts facts;
};

/// Has DuckDB bind models against empty tables, for the plan resolver.
class Planner {
 public:
  struct Request {
    const ModelSql* model = nullptr;
    std::vector<Reference> references;
  };

  Planner(duck::Connection& connection, const Manifest& manifest);

  /// Makes a node one that models can be bound against.
  void declare(std::size_t node, std::string relation, Columns columns);
  [[nodiscard]] bool is_declared(std::size_t node) const { return tables_.contains(node); }

  /// Nothing for a model that does not bind. Every reference must be to a declared node.
  std::vector<std::optional<Planned>> plan(const std::vector<Request>& requests);

 private:
  struct Table {
    std::string relation;
    Columns columns;
    RelationName stand_in;
    bool created = false;
  };

  duck::Sql bindable(const Request& request);

  duck::Connection& connection_;
  const Manifest& manifest_;
  std::set<std::string> schemas_;
  std::map<std::size_t, Table> tables_;
  std::map<std::string, std::size_t> nodes_;  ///< by the key of the table that stands in for it
};

}  // namespace hw::dbt
