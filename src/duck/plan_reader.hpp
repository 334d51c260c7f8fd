#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "duck/plan.hpp"
#include "duck/plan_json.hpp"
#include "duck/query_outline.hpp"

namespace hw::duck {

/// The statement that a plan was made from.
struct PlanText {
  const QueryOutline& outline;
  std::size_t start = 0;  ///< of the statement, in the text that DuckDB was given

  [[nodiscard]] std::optional<std::size_t> offset_of(const PlanJson& expression) const;
};

/// How a plan names a column below a table function, where references are not yet positions.
struct ColumnId {
  std::size_t table = 0;
  std::size_t column = 0;

  bool operator==(const ColumnId&) const = default;
};
using ColumnIds = std::vector<ColumnId>;

/// Reads the expressions of one operator.
struct ExpressionReader {
  const PlanText& text;
  const ColumnIds& input;
  std::size_t shift = 0;  ///< added to each position

  [[nodiscard]] plan::Expression read(const PlanJson& json, std::size_t depth = 0) const;
  [[nodiscard]] plan::Expressions read_all(const PlanJson& list, std::size_t depth = 0) const;
  /// The `member` of each item of `list`.
  [[nodiscard]] plan::Expressions read_each(const PlanJson& list, std::string_view member, std::size_t depth = 0) const;
};

plan::Operator read_operators(const PlanJson& root, const PlanText& text);

/// Reads an INSERT, UPDATE, DELETE or MERGE.
std::optional<plan::Write> read_write(const PlanJson& json, const ExpressionReader& reader);

}  // namespace hw::duck
