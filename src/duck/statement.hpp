#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duck/lexer.hpp"

namespace hw::duck {

enum class Verb { Query, Create, Write, Alter, Drop, Comment, Transaction, Other };

/// What a statement does and to what, from its first words. DuckDB gives parse trees only for queries.
struct StatementOutline {
  Verb verb = Verb::Other;
  bool temporary = false;
  std::string object;               ///< "TABLE", "VIEW", "MACRO", "MACRO TABLE", "TYPE", "SEQUENCE"
  std::vector<std::string> target;  ///< the parts of the name
  std::size_t target_offset = 0;
  std::size_t target_end = 0;
  /// Where the query of a CREATE TABLE or CREATE VIEW starts.
  std::optional<std::size_t> query_offset;
  /// The names in `CREATE TABLE t (a, b) AS`.
  std::vector<std::string> column_names;
};

StatementOutline outline_statement(std::string_view statement);

/// Reads `a.b.c` at `tokens[at]`, and moves `at` past it.
std::vector<std::string> read_dotted(const std::vector<Token>& tokens, std::size_t& at);

/// One overload of a CREATE MACRO statement.
struct MacroOverload {
  struct Parameter {
    std::string name;
    std::string type;           ///< empty where it takes any
    std::string default_value;  ///< SQL; empty where it has none
  };

  std::vector<Parameter> parameters;
  bool is_table = false;
  std::string body;
};

/// Those that are well formed.
std::vector<MacroOverload> macro_overloads(std::string_view create_macro);

}  // namespace hw::duck
