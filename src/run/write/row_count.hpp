#pragma once

#include <cstdint>
#include <optional>

#include "run/context.hpp"

namespace hw::run {

/// The rows of a node's table as the open transaction has it; of a table with history, the current ones.
/// Nothing for a view, or where there is no table.
std::optional<std::int64_t> count_rows(const Context& context, lake::Lake& lake, NodeId id);

/// What is wrong with a number of rows, if anything, as in "found 2 rows, and wants at least 5".
std::optional<std::string> outside_bounds(const project::test::RowCount& bounds, std::int64_t rows,
                                          std::optional<std::int64_t> before);

/// A warning where a write that found `before` rows has left none, and no `row_count` test speaks for the node.
std::optional<Diagnostic> warn_if_emptied(const Context& context, lake::Lake& lake, NodeId id,
                                          std::optional<std::int64_t> before);

}  // namespace hw::run
