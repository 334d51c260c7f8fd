#pragma once

#include <optional>
#include <vector>

#include "lineage/names/cursor.hpp"

namespace hw::lineage::names {

void add_reads(Reads& reads, const Reads& more);
const Column* column_named(const std::vector<Column>& columns, std::string_view name);
/// What a bare `*` gives.
Shape all_columns(const Scope& scope);

/// Fills in a Script. queries.cpp, tables.cpp, items.cpp and expressions.cpp each hold a part.
class Reader {
 public:
  Reader(Script& script, const Catalog& catalog) : script_(script), catalog_(catalog), at_(script.tokens) {}

  void read_statements();

 private:
  /// What a query can see.
  struct Around {
    const Scope* outer = nullptr;
    std::optional<std::size_t> locals;
  };

  void read_create(Range statement, Around& around);
  /// `recursive` is the CTE that it defines, which its later branches may read.
  Shape read_query(Range range, Around around, Local* recursive = nullptr);
  std::size_t read_ctes(Range range, Around& around);
  Shape read_branches(Range range, Around around, Local* recursive);
  /// `named` are the columns of the branches before it, which its ORDER BY may name.
  Shape read_branch(Range range, Around around, const Shape& named);
  void read_clauses(Range range, Scope& scope, const Shape& named);
  void read_keys(EdgeKind kind, Range clause, Scope& scope, const std::vector<Column>& first);
  /// Gives columns the names in the brackets at `open`.
  void name_columns(std::size_t open, Shape& shape);

  void read_from(Range range, Scope& scope);
  std::size_t read_table(Range range, Scope& scope);
  From named_table(const std::vector<std::size_t>& parts, const Scope& scope);
  std::size_t read_alias(Range range, From& table);
  void read_using(Range clause, Scope& scope, std::size_t right);
  void read_pivot(Range range, bool is_unpivot, Scope& scope);

  /// False where the columns that it adds are not all known.
  bool read_item(Range item, Scope& scope);
  bool read_star(Range item, std::size_t star, Scope& scope);
  void change_star(std::size_t modifier, Range entry, Scope& scope, Star& star);
  [[nodiscard]] bool ends_in_alias(Range item) const;

  /// `first` are looked in before the scope's tables.
  Reads read_expression(Range range, const Scope& scope, const std::vector<Column>& first = {});
  /// The column that a dotted name starts with, and the token that names it.
  std::optional<Mention> read_column(const std::vector<std::size_t>& parts, const Scope& scope,
                                     const std::vector<Column>& first);
  /// The table that the first `count` parts name.
  const From* read_qualifier(const std::vector<std::size_t>& parts, std::size_t count, const Scope& scope);
  [[nodiscard]] bool may_be_column(std::size_t at) const;

  [[nodiscard]] std::string value(std::size_t at) const { return script_.tokens[at].value(); }
  void mention(std::size_t at, const Column& column);
  void mention_local(std::size_t at, std::size_t definition);

  Script& script_;
  const Catalog& catalog_;
  Cursor at_;
  std::optional<std::size_t> query_;  ///< that is being read
  int depth_ = 0;
};

}  // namespace hw::lineage::names
