#pragma once

#include <optional>
#include <string>

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// Something with columns of its own that rows are written to.
struct Destination {
  std::string description;  ///< "the contract", "the stored table marts.orders", "crm reports.members"
  Columns columns;
  CastMode mode = CastMode::Strict;
  Span span;             ///< where it is declared
  bool is_sink = false;  ///< so that the help names `cast=`, not `@cast`
};

/// What is written: a node's query, or for a sink the node's stored columns.
struct Written {
  const project::Node& node;
  const Columns& columns;
  /// Null, or the binding whose columns of the same names give each one's place and origin.
  const Binding* binding = nullptr;
};

/// Matches columns by name under the cast rules. Nothing where they do not fit, with every reason in `diagnostics`.
std::optional<Assignments> check_write(const Written& written, const Destination& destination,
                                       Diagnostics& diagnostics);

/// For a table with no contract: each column goes to the type that stores it exactly. Nothing where one has none.
std::optional<Assignments> check_storable(const Written& written, Diagnostics& diagnostics);

/// Whether the lake can hold each type of a contract as it is declared.
bool check_contract_types(const project::Contract& contract, Diagnostics& diagnostics);

/// Where the expression of a query's column is, or else where the node starts.
Span column_span(const project::Node& node, const Binding* binding, std::string_view column);

}  // namespace hw::analysis
