#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lineage/facts.hpp"

namespace hw::lineage::walk {

/// What is known of a column at one point in a plan. It is cheap to copy.
struct Value {
  std::shared_ptr<const std::vector<Input>> shared_inputs;  ///< null for none
  std::shared_ptr<const std::string> opaque;
  /// With the logic of the rows, this fixes the value in each of them.
  Hash logic;
  bool nullable = true;
  bool is_user_cast = false;
  bool is_volatile = false;
  bool order_dependent = false;
  /// A list that UNPIVOT made, whose length no data decides.
  bool has_fixed_length = false;
  /// Inside a subquery, which column of the outer query this is; 0 for none. DuckDB groups, partitions and joins by
  /// these to run the subquery for all outer rows at once, and that decides nothing.
  std::size_t outer_column = 0;

  [[nodiscard]] const std::vector<Input>& inputs() const;
  void set_inputs(std::vector<Input> inputs);
  /// Marks where the value came through, so that it differs from the same expression computed elsewhere.
  void tag(const Hash& place);
};
using Values = std::vector<Value>;

Value opaque_value(std::string reason);
Value to_value(const ColumnFacts& facts);
ColumnFacts to_facts(const Value& value);

/// Whether a value that is made from a struct still has that struct's fields.
enum class Shape { Lost, Kept };

/// Makes one value of several.
class ValueBuilder {
 public:
  ValueBuilder(std::string_view operation, const Hash& settings);

  /// `kind` is the part that `argument` plays, and `into` the field of the result that it feeds.
  ValueBuilder& add(const Value& argument, EdgeKind kind, Shape shape = Shape::Lost, std::string_view into = "");
  [[nodiscard]] Value finish(bool nullable);

 private:
  Value result_;
  Hasher logic_;
  std::vector<Input> inputs_;
};

/// A column that is one of `branches` in each row.
Value either(const Values& branches);

/// The field `name` of a struct.
Value field_of(const Value& value, std::string_view name);

/// What is known of the rows that an operator returns.
struct Rows {
  Values columns;
  std::vector<Input> influences;
  std::optional<std::string> opaque;
  /// Set above an unknown operator, until a projection says again which column is which.
  bool columns_unknown = false;
  Hash logic;
  bool is_volatile = false;
  bool order_dependent = false;
  bool is_one_row = false;
  /// How many operators of each sort came before, which places a value among them.
  std::size_t steps = 0;
  std::size_t joins = 0;
  std::size_t groupings = 0;

  [[nodiscard]] Value column(std::size_t index) const;
  /// Starts an operator that changes the rows.
  void begin_step(std::string_view operation, const Hash& settings = {});
  void decide_by(const Value& value, EdgeKind kind);
  /// Takes on all that decides `other`'s rows, but for its logic.
  void absorb(const Rows& other);
};

Hash hash_all(std::string_view name, std::size_t number, const Hash& hash = {});

}  // namespace hw::lineage::walk
