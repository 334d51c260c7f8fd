#pragma once

#include <compare>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/mapped_text.hpp"
#include "base/names.hpp"
#include "duck/lexer.hpp"
#include "lineage/facts.hpp"

/// What each name in a script's text refers to, and where it stands. A bound plan has lost both, and a parse tree needs
/// text that parses, so this reads the tokens and gives up on nothing. It proves nothing either: use it to point at
/// text, and have DuckDB bind whatever is changed on its word.
namespace hw::lineage::names {

/// From one token up to another.
struct Range {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] bool empty() const { return first >= end; }
  [[nodiscard]] bool holds(std::size_t token) const { return first <= token && token < end; }
};

struct StoredColumn {
  std::string relation;
  std::string column;

  auto operator<=>(const StoredColumn&) const = default;
};
using Reads = std::vector<StoredColumn>;

/// The select item that computes a column, in one branch of any set operation.
struct Branch {
  Range item;  ///< empty for a relation's own column
  Reads reads;
};

/// A column, as one part of the script sees it.
struct Column {
  std::string name;
  /// Who gave it that name: a relation that is read, or a token. Neither where DuckDB makes the name up.
  std::string relation;
  std::optional<std::size_t> alias;
  /// The query that has it under that alias.
  std::optional<std::size_t> query;
  /// Known only for a plain copy of a relation's column.
  std::string type;
  /// The select item that last passed it on.
  Range item;
  std::vector<Branch> branches;
  /// The first select item that passed it on by name, and not in a star.
  Range listed;
  /// On the right of USING, so that only a qualified name reaches it.
  bool is_merged = false;

  [[nodiscard]] Reads reads() const;
};

struct Shape {
  std::vector<Column> columns;
  bool is_open = false;  ///< it may have more
};

/// A CTE, or a temporary table.
struct Local {
  std::size_t name = 0;  ///< token
  Range definition;
  Shape shape;
  std::optional<std::size_t> previous;  ///< the next to look in
  bool is_recursive = false;
  bool is_temporary = false;
};

struct Query {
  Range range;
  std::optional<std::size_t> locals;  ///< the innermost that it can read
};

/// A table in FROM.
struct From {
  std::string name;
  std::optional<std::size_t> named_by;  ///< the token of its alias, or of its CTE
  std::string relation;
  Shape shape;
  bool only_filters = false;  ///< of a semi or anti join
};

/// One SELECT.
struct Scope {
  Range range;
  std::vector<From> tables;
  std::vector<Column> outputs;
  const Scope* outer = nullptr;
  std::optional<std::size_t> locals;
};

struct Mention {
  enum class Kind {
    Column,
    Table,      ///< `relation`, by its whole name
    Qualifier,  ///< `relation`, by the last part of its name, before a column
    Local,      ///< a CTE or an alias, whose name is the token `definition`
    Function,
  };

  Kind kind = Kind::Column;
  Range at;
  Column column;
  std::string relation;
  std::size_t definition = 0;
};

/// A part of a query that decides rows.
struct Clause {
  EdgeKind kind = EdgeKind::Filter;
  Range range;
  Reads reads;
};

struct Star {
  Range item;
  Shape shape;
  /// For each column, an item that says the same.
  std::vector<std::string> spelled;
};

/// A relation, as its readers see it.
struct Table {
  std::string name;
  std::vector<std::pair<std::string, std::string>> columns;  ///< names and types
  bool is_open = false;
};
using Catalog = std::function<std::optional<Table>(const RelationName&)>;

struct Script {
  Script(MappedText sql, const Catalog& catalog);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  MappedText text;
  std::vector<duck::Token> tokens;
  Shape result;  ///< of its last query
  std::vector<Mention> mentions;
  std::vector<Clause> clauses;
  std::vector<Star> stars;
  std::vector<Query> queries;
  std::deque<Local> locals;
  std::deque<Scope> scopes;
  /// The tokens at which a table's name stands, or should.
  std::vector<std::size_t> table_places;
  /// Those whose names may end up in values, as under UNPIVOT or in a row that is taken whole.
  std::vector<Column> spelled_out;

  [[nodiscard]] std::string_view sql(Range range) const;
  /// In the script's file.
  [[nodiscard]] Span span(Range range) const;
  /// Whether the file has the very text of `range`, and not a template that makes it.
  [[nodiscard]] bool is_written(Range range) const { return span(range).text() == sql(range); }
  /// At a place in the file, or ending there.
  [[nodiscard]] const Mention* mention_at(std::size_t offset) const;
  [[nodiscard]] const Scope* scope_of(std::size_t token) const;
  /// A script that returns the rows of one query, or of one CTE, alone.
  [[nodiscard]] MappedText cut_to(const Query& query) const;
  [[nodiscard]] MappedText cut_to_local(std::size_t local) const;
};

/// A name as SQL, in quotes only where it needs them.
std::string spell(std::string_view name);

}  // namespace hw::lineage::names
