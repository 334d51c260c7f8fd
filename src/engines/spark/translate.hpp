#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"

/// Writes DuckDB's bound plan as Spark SQL. The plan has every name resolved, every macro expanded and every cast
/// spelled out, so nothing is left to Spark's own rules of coercion.
namespace hw::engines::spark {

/// A table that the query reads as the view `view`, which must have these columns in this order.
struct Input {
  RelationName table;
  std::string view;
  Columns columns;
};

struct Translation {
  /// Its columns are the query's, in order, under names of its own. It needs the settings of python/headwater/spark.py.
  std::string query;
  std::vector<Input> inputs;
};

/// Spark is not known to give this construct DuckDB's meaning.
struct Unsupported : std::exception {
  explicit Unsupported(std::string construct, std::string help = "")
      : construct(std::move(construct)), help(std::move(help)) {}
  [[nodiscard]] const char* what() const noexcept override { return construct.c_str(); }

  std::string construct;
  std::string help;
  std::string word;  ///< the name that a user would have written, where there is one
  std::optional<std::size_t> offset;
};

/// `connection` has the inputs as empty tables, and is left as it was. `setup` is the CREATE TEMP statements that come
/// before the query. Throws Unsupported, or a QueryFailure.
Translation translate(duck::Connection& connection, const std::string& timezone, const std::vector<duck::Sql>& setup,
                      const duck::Sql& query);

/// Spark's name for a type. Throws Unsupported where it has none that holds the same values.
std::string type_name(const Type& type);

}  // namespace hw::engines::spark
