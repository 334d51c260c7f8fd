#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/hash.hpp"

namespace hw::lineage {

/// OpenLineage's kinds. The first five feed a column's value, and the last four decide a relation's rows.
enum class EdgeKind { Identity, Transformation, Aggregation, Conditional, Window, Filter, Join, GroupBy, Sort };

std::string_view to_string(EdgeKind kind);

struct Input {
  std::string relation;  ///< `RelationName::str()`, or the path of a file that is read directly
  std::string column;
  std::string field;  ///< a dotted path into a struct; empty for the whole column
  EdgeKind kind = EdgeKind::Identity;
  /// The field of the output struct that it feeds, as a dotted path; empty for the whole output.
  std::string into;
  /// The output has this input's shape, so that each field of the one comes from the same field of the other.
  bool same_shape = false;

  auto operator<=>(const Input&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(relation, column, field, kind, into, same_shape);
  }
};

/// Loaded from outside.
struct Source {
  template <class Archive>
  void serialize(Archive& /*archive*/) {}
};
struct Derived {
  std::vector<Input> inputs;  ///< never empty

  template <class Archive>
  void serialize(Archive& archive) {
    archive(inputs);
  }
};
/// Proven to have no inputs.
struct Constant {
  template <class Archive>
  void serialize(Archive& /*archive*/) {}
};
struct Opaque {
  std::string reason;
  std::vector<Input> proven;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(reason, proven);
  }
};
using Origin = std::variant<Source, Derived, Constant, Opaque>;

/// A Derived's inputs or an Opaque's proven ones.
const std::vector<Input>& inputs_of(const Origin& origin);

/// Sorts `inputs` and drops repeats.
void normalize(std::vector<Input>& inputs);

/// What a query proves about one of its columns. The analysis cache stores what `serialize` lists.
struct ColumnFacts {
  Origin origin = Constant{};
  /// False only where proven.
  bool nullable = true;
  /// The outermost operation is a CAST or TRY_CAST that the user wrote in this query.
  bool is_user_cast = false;
  /// The same inputs may give another value next time: `now()`, `random()`.
  bool is_volatile = false;
  /// Changes whenever the computation from the inputs does. Comments, layout and aliases leave it alone.
  Hash logic;
  /// Where its select item starts in the text that was bound, and how long it is.
  std::optional<std::size_t> offset;
  std::size_t length = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(origin, nullable, is_user_cast, is_volatile, logic, offset, length);
  }
};

struct QueryFacts {
  std::vector<ColumnFacts> columns;
  std::vector<Input> influences;
  /// Why `influences` may be incomplete, if it may.
  std::optional<std::string> opaque_rows;
  /// Every relation that is scanned, even one that gives no column.
  std::vector<std::string> relations;
  /// Changes whenever the way that rows are chosen does.
  Hash rows_logic;
  /// A volatile function or a sample chooses the rows.
  bool volatile_rows = false;
  /// Rows or values may depend on the order of the input, which nothing fixes: LIMIT, `row_number()`, `first()`.
  bool order_dependent = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(columns, influences, opaque_rows, relations, rows_logic, volatile_rows, order_dependent);
  }
};

/// The facts of a query of which nothing is known.
QueryFacts opaque_facts(std::size_t column_count, const std::string& reason);

}  // namespace hw::lineage
