#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lineage/syntax/resolver.hpp"

namespace hw::lineage::syntax {

struct NamedValue;

/// What is known of an expression.
struct Value {
  std::vector<Input> inputs;  ///< sorted, without repeats
  std::optional<std::string> opaque;
  Hash logic;
  /// The fields of a struct that the query built.
  std::shared_ptr<const std::vector<NamedValue>> members;
  /// Somewhere inside is a struct that the query built, so a field has only some of `inputs`.
  bool holds_struct = false;
  /// In the select item that computes it.
  std::optional<std::size_t> offset;
  bool from_star = false;  ///< that item is only a star
  Nesting::Ptr nesting;
  bool is_element = false;  ///< of a list that a table function unnests

  /// Takes in `other`, which reaches this value by an edge of that kind.
  void add(const Value& other, EdgeKind kind);
  /// Marks the logic with something that is not a value, such as a function's name.
  void mark(std::string_view text);
};

struct NamedValue {
  std::string name;
  Value value;
  std::string table;  ///< the alias that it has in a FROM clause
};

Value column_value(const std::string& relation, const std::string& column);
Value opaque_value(std::string reason);
/// A value that is one or the other, as in a UNION.
Value either(const Value& left, const Value& right);
Value field_of(const Value& value, const std::string& field);
Value struct_of(const std::vector<NamedValue>& members);
ColumnFacts to_facts(const Value& value);

/// Columns whose names are unknown.
struct Rest {
  /// Each is that relation's column of the same name. Empty where none is.
  std::string relation;
  /// What each takes in besides.
  Value common;
  NameSet lacks;
  std::string table;
  /// They are what a table function may give beside other tables, so a name that nothing else has need not be one.
  bool is_doubtful = false;

  [[nodiscard]] bool may_have(std::string_view name) const;
  [[nodiscard]] Value read(const std::string& name) const;
  [[nodiscard]] std::string reason() const;
};

/// What decides a relation's rows.
struct Rows {
  std::vector<Input> influences;
  std::optional<std::string> opaque;
  Hash logic;

  void add(const Value& value, EdgeKind kind);
  void add(const Rows& other);
  void mark(std::string_view text);
};

/// The columns of a table, a FROM clause or a query.
struct Shape {
  std::vector<NamedValue> columns;
  std::vector<Rest> rests;
  /// With rests, only this many columns have a known place from the start, and this many from the end.
  std::size_t leading = 0;
  std::size_t trailing = 0;

  [[nodiscard]] bool closed() const { return rests.empty(); }
  [[nodiscard]] const NamedValue* find(std::string_view name) const;
  void append(NamedValue column);
  void append(Rest rest);
  void append(const Shape& other);
  /// Drops the columns of that name, from `table` alone if one is given.
  void remove(std::string_view name, std::string_view table = "");
};

/// A relation of which nothing is known.
Shape opaque_shape(std::string reason);

/// The reason for a name that more than one table could own.
std::string ambiguous_reason();

}  // namespace hw::lineage::syntax
