#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/engine.hpp"
#include "types/assignment.hpp"

/// Writes a continuous model's bound plan as Flink SQL, from the bytes of its sources' messages to those of its sink's.
namespace hw::engines::flink {

/// A Kafka source that a job reads.
struct Topic {
  RelationName source;
  std::string connection;
  std::string name;
  Columns columns;  ///< as declared
  bool is_latest = false;
};

/// The type of a column that each message has, such as `_offset`. Nothing for a field of its value.
std::optional<Type> own_type(std::string_view column);

struct Model {
  std::vector<Topic> topics;
  /// From the query's columns to the sink's.
  Assignments assignments;
  std::vector<std::string> query_columns;
  project::SinkSpec sink;
  std::string timezone;
};

struct Query {
  /// It reads the tables `topic1`, `topic2` and so on, in the order of `Model::topics`, and gives a key and a value.
  std::string sql;
  /// Whether a later message can change or remove a row.
  bool updates = false;
  /// Whether it is proven that no two rows share the sink's key.
  bool has_unique_key = false;
  /// Columns that would be such a key, if any are known.
  std::vector<std::string> unique_columns;
  /// It reads one topic once, and remembers nothing but how far.
  bool is_stateless = false;
};

/// `connection`, `setup` and `query` are as for `Engine::translate`. Throws Unsupported, or a QueryFailure.
Query translate(duck::Connection& connection, const Model& model, const std::vector<duck::Sql>& setup,
                const duck::Sql& query);

}  // namespace hw::engines::flink
