#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lineage/trace.hpp"

namespace hw::lineage {

/// Value where inputs alone lead there, and Rows where every path needs an influence.
enum class Effect { Value, Rows };

std::string_view to_string(Effect effect);

/// A column, or one field of it, whose value is computed from the column that changes.
struct ValueStep {
  ColumnRef name;
  const GraphColumn* column = nullptr;  ///< null only for the first, in a relation that does not list it
  std::vector<Hop> readers;
};

/// A relation whose rows may change, and with them any of its columns.
struct RowsStep {
  const Relation* relation = nullptr;
  std::vector<Hop> influences;       ///< the ValueSteps that decide its rows
  std::vector<std::size_t> readers;  ///< RowsSteps
};

struct ReachedColumn {
  const Relation* relation = nullptr;
  const GraphColumn* column = nullptr;
  Effect effect = Effect::Value;
};

struct ReachedConsumer {
  const Relation* relation = nullptr;
  const Consumer* consumer = nullptr;
  Effect effect = Effect::Value;
};

/// Something opaque that the change may reach unseen.
struct Unseen {
  const Relation* relation = nullptr;
  const GraphColumn* column = nullptr;  ///< null for the relation as a whole
  std::string reason;
};

/// What a change to one column reaches. It points into the graph, and all but the steps are in the graph's order.
struct Impact {
  std::vector<ValueStep> values;  ///< each once, starting with the column itself
  std::vector<RowsStep> rows;
  std::vector<ReachedColumn> columns;  ///< all of those, but for the column itself
  std::vector<ReachedConsumer> tests;
  std::vector<ReachedConsumer> sinks;
  std::vector<Unseen> unseen;

  [[nodiscard]] bool is_complete() const { return unseen.empty(); }
};

Impact impact(const GraphIndex& index, const ColumnRef& column);

}  // namespace hw::lineage
