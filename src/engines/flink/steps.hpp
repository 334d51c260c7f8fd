#pragma once

#include <set>
#include <string>
#include <vector>

#include "engines/flink/expressions.hpp"
#include "engines/flink/translate.hpp"

namespace hw::engines::flink {

using duck::typed::Operator;

/// The result of one step of the query.
struct Stream {
  std::string name;  ///< of its CTE, which may have more columns than the plan does here
  Row columns;
  /// Sets of columns in which no two rows agree.
  std::vector<std::set<std::string>> unique;
  /// Whether a later message can change or remove a row.
  bool updates = false;
};

/// A query as a chain of CTEs. Every column has a name of its own in the whole of it.
class Steps {
 public:
  std::string new_column() { return "c" + std::to_string(++columns_); }
  /// Gives the CTE's name.
  std::string add(const std::string& query);
  /// Makes each value a column of `stream`, unless it is one, and gives their names.
  Row compute(Stream& stream, const std::vector<std::string>& values);
  std::string compute_one(Stream& stream, const std::string& value) { return compute(stream, {value})[0]; }
  void filter(Stream& stream, const std::string& condition);
  [[nodiscard]] std::string with_clause() const;

 private:
  std::vector<std::string> ctes_;
  std::size_t columns_ = 0;
};

/// These columns of a source, from the messages in `table`, as the Kafka connector reads them.
Stream read_messages(Steps& steps, const std::string& table, const Topic& topic, const Columns& columns);
/// The SELECT of each message's key and value, as the Kafka connector writes them. `stream` has the sink's columns.
std::string write_messages(Steps& steps, Stream stream, const Columns& columns, const project::SinkSpec& sink);
/// `value`, or a failure where it is NULL or too long for a column that is declared so.
std::string within_declaration(const std::string& value, const Column& declared, const std::string& where = "");

Stream group(Steps& steps, Expressions& expressions, const Operator& step, Stream input);
Stream join_streams(Steps& steps, Expressions& expressions, const Operator& step, Stream left, Stream right);

}  // namespace hw::engines::flink
