#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/bind/binder.hpp"
#include "duck/references.hpp"

namespace hw::analysis {

/// A DuckDB instance of empty tables, with a connection for each core. It opens on first use, so an analysis that
/// is all cached never pays for it.
class Scratch {
 public:
  /// With `known_files`, DuckDB can open no file and no connection.
  Scratch(const project::Project& project, std::optional<KnownFiles> known_files);

  /// Works in that instance and opens none. Call it first. What an earlier Scratch left there is dropped.
  void reuse(const duck::Database& database) { reused_ = database; }

  /// Makes a table known, which is enough for `bind_plain`. `columns` must outlive this. Does nothing the second time.
  void describe_table(const RelationName& name, const Columns& columns);
  /// The same, and it is created when `create_pending` is next called.
  void add_table(const RelationName& name, const Columns& columns);
  void add_schema(const std::string& schema);
  void create_pending();

  /// These work on all cores, and answer in the order asked.
  std::vector<BindOutcome> bind_plain(const std::vector<BindRequest>& requests);
  std::vector<BindOutcome> bind(const std::vector<BindRequest>& requests);
  std::vector<duck::References> references(const std::vector<duck::Sql>& statements);

  /// `worker` is that of `parallel_for`. Call `open` first where several threads will ask.
  duck::Connection& connection(std::size_t worker = 0);
  void open();

 private:
  const project::Project& project_;
  BindCatalog catalog_;
  std::optional<duck::Database> reused_;
  std::vector<Binder> binders_;
  std::set<std::string> schemas_{"main"};
  std::vector<duck::Sql> pending_schemas_;
  std::vector<duck::Sql> pending_tables_;
};

}  // namespace hw::analysis
