#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/mapped_text.hpp"
#include "lineage/facts.hpp"

namespace hw::lineage {

struct GraphColumn {
  std::string name;
  std::optional<std::string> type;  ///< unknown only in a dbt project or a broken model
  Origin origin;
  bool nullable = true;
  bool declared = false;  ///< by `@column`
  std::string description;
  Span span;  ///< of its expression
};

/// A test or a sink.
struct Consumer {
  std::string name;
  std::vector<Input> reads;  ///< one with no column reads only the relation's rows
  Span span;
};

struct Relation {
  std::string name;
  std::string kind;                  ///< "model", "seed" or "source"
  std::string id;                    ///< dbt's unique_id
  std::vector<std::string> aliases;  ///< other names that a command accepts for it
  std::string materialized;
  std::string description;
  std::vector<std::string> tags;
  Span span;
  std::vector<GraphColumn> columns;
  /// Why it may have more columns than are listed, if it may.
  std::optional<std::string> open;
  std::vector<Input> influences;
  /// Why `influences` may be incomplete, if it may.
  std::optional<std::string> opaque_rows;
  /// Every relation that it reads, by name.
  std::vector<std::string> depends_on;
  std::vector<Consumer> tests;
  std::vector<Consumer> sinks;
  /// Its SQL cannot be read, so it may read any relation.
  bool reads_unknown = false;
  /// No node has this name: it is a file that a query reads, or the `_current` view of an scd2 table.
  bool is_implied = false;
  /// A model's SQL, where that is not the very text of its file.
  std::optional<MappedText> rendered;
};

/// The column graph of a Headwater project or a dbt manifest.
struct Graph {
  std::string project;
  std::vector<Relation> relations;  ///< in order of name
};

}  // namespace hw::lineage
