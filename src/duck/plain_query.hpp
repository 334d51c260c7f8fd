#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/names.hpp"

namespace hw::duck {

/// `schema.table` in a FROM clause.
struct PlainRead {
  RelationName name;
  std::size_t offset = 0;
  std::size_t length = 0;
  bool has_alias = false;
};

/// The tables of a query whose tokens alone show them for certain, which spares DuckDB's parse tree. Its FROM clauses
/// hold only such names, its own CTEs and subqueries; no expression reads a table; and a table's schema is named
/// nowhere else. So the text of a name matters only where it stands. Nothing for any other query.
std::optional<std::vector<PlainRead>> plain_reads(std::string_view query);

}  // namespace hw::duck
