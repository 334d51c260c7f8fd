#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "duck/syntax.hpp"
#include "lineage/facts.hpp"

/// The syntax resolver: lineage from the parse tree alone, for queries whose tables or functions are unknown.
/// It takes the query to be one that its warehouse accepts, and claims only what then follows from the text.
namespace hw::lineage::syntax {

using NameSet = std::set<std::string, std::less<>>;  ///< in lower case

/// How a type is made of lists and structs. One with neither an element nor fields is a plain value.
struct Nesting {
  using Ptr = std::shared_ptr<const Nesting>;  ///< null where it is unknown

  Ptr element;
  std::vector<std::pair<std::string, Ptr>> fields;
};

/// What is known of a table that a query names.
struct KnownTable {
  std::string relation;
  std::vector<std::string> columns;
  bool open = false;                             ///< it may have more columns, anywhere among these
  NameSet lacks;                                 ///< columns that an open table is known not to have
  std::map<std::string, Nesting::Ptr> nestings;  ///< by column, in lower case
};

/// The table, or why the name stands for none.
using TableFinder = std::function<std::variant<KnownTable, std::string>(const duck::syntax::Table& table)>;

/// Where warehouses read the same text differently.
struct Rules {
  /// DuckDB's functions. Another one may be a macro, which need not use its arguments and may read a table.
  /// Null for another warehouse, where every function is taken to use them all.
  const NameSet* duckdb_functions = nullptr;
  /// An expression may use an alias of its own SELECT.
  bool sees_aliases = true;
  /// A table's name, used as a column, is its whole row.
  bool has_row_values = true;
  /// `x::int` is named `x`, and `sum(x)` is named `sum`.
  bool postgres_names = false;
  /// The text has the word LATERAL, which the parser drops.
  bool has_lateral = true;
  /// A PIVOT names the column for a string with that string's quotes.
  bool quotes_pivot_values = false;
  /// Columns that every table has, and that neither `*` nor a catalog lists.
  NameSet pseudo_columns;
};

struct NamedColumn {
  std::string name;  ///< empty where the warehouse makes one up
  ColumnFacts facts;
};

/// A column that the query reads, and that its tables do not have.
struct MissingColumn {
  std::string name;
  std::vector<std::string> candidates;
  std::optional<std::size_t> offset;
};

struct Shape;

/// The columns of a result that the text does not name, as `*` leaves over a table whose columns are unknown.
class OpenColumns {
 public:
  explicit OpenColumns(std::shared_ptr<const Shape> shape) : shape_(std::move(shape)) {}

  /// Why they are unknown.
  [[nodiscard]] std::string reason() const;
  /// The relations whose columns pass through under their own names.
  [[nodiscard]] std::vector<std::string> relations() const;
  [[nodiscard]] NameSet lacks() const;
  /// The lineage of the column `name`, given that the result has one. Nothing where it cannot.
  [[nodiscard]] std::optional<ColumnFacts> read(const std::string& name) const;
  /// The same, given that `relation` has one. Nothing where that does not pass through.
  [[nodiscard]] std::optional<ColumnFacts> read_from(const std::string& relation, const std::string& name) const;

 private:
  std::shared_ptr<const Shape> shape_;
};

struct Resolved {
  std::vector<NamedColumn> columns;
  std::optional<OpenColumns> open;
  std::vector<Input> influences;
  std::optional<std::string> opaque_rows;
  Hash rows_logic;
  std::vector<MissingColumn> missing;
  /// False where DuckDB would bind the text, but to another meaning than the warehouse's.
  bool same_in_duckdb = true;
};

Resolved resolve_syntax(const duck::syntax::Query& query, const TableFinder& find_table, const Rules& rules);

}  // namespace hw::lineage::syntax
