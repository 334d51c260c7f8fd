#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duck/lexer.hpp"
#include "types/type.hpp"

namespace hw::duck {

/// The select item that gives a column.
struct ColumnPlace {
  std::size_t offset = 0;
  std::size_t length = 0;
  /// The item is a cast. One that changes nothing leaves no trace in the plan.
  bool is_cast = false;
};

/// What a query's text says and its plan has lost. It views the text, which must outlive it.
class QueryOutline {
 public:
  explicit QueryOutline(std::string_view text);

  [[nodiscard]] bool is_balanced() const { return balanced_; }
  /// For each of the query's columns. One that a `*` passes on is placed where a CTE names it, or else at the `*`.
  [[nodiscard]] std::vector<std::optional<ColumnPlace>> place(const Columns& columns) const;
  [[nodiscard]] bool is_cast_at(std::size_t offset) const;
  [[nodiscard]] bool is_in_join_condition(std::size_t offset) const;
  /// Whether the text calls `function`, and never with an argument that could read the clock.
  [[nodiscard]] bool has_fixed_arguments(std::string_view function) const;

 private:
  enum class Clause { None, Select, From, On, Other };
  struct Scope;
  struct Item {
    std::size_t first = 0;  ///< token
    std::size_t end = 0;
  };

  void read_token(std::size_t index, Scope& scope);
  void end_item(Scope& scope, std::size_t end);
  [[nodiscard]] std::optional<std::size_t> token_at(std::size_t offset) const;
  [[nodiscard]] std::string name_of(const Item& item) const;
  [[nodiscard]] bool is_star(const Item& item) const;
  [[nodiscard]] bool is_cast(const Item& item) const;
  [[nodiscard]] ColumnPlace place_of(const Item& item, bool is_outermost) const;

  std::vector<Token> tokens_;
  std::vector<bool> in_join_condition_;  ///< by token
  std::vector<Item> outer_items_;        ///< of the outermost query's first select list
  std::vector<Item> inner_items_;        ///< of CTEs and of subqueries in FROM
  bool balanced_ = true;
};

}  // namespace hw::duck
