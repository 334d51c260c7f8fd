#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/compile/compiler.hpp"
#include "duck/bind.hpp"
#include "lineage/plan_resolver.hpp"

namespace hw::analysis {

struct BindRequest {
  const Script* script = nullptr;
  const project::Node* manual = nullptr;  ///< set for a manual model

  /// The stored table of a model whose query may read it.
  struct Own {
    RelationName name;
    const Columns* columns = nullptr;
  };
  std::optional<Own> own;
};

struct PlacedError {
  duck::SqlError error;
  MappedSql statement;
};

struct BindOutcome {
  std::shared_ptr<const Binding> binding;  ///< null where there are errors
  std::vector<PlacedError> errors;
};

/// The columns of files, by `FileRead::call`.
using KnownFiles = std::map<std::string, Columns>;

/// What scripts are bound against.
struct BindCatalog {
  struct Table {
    std::string name;
    const Columns* columns = nullptr;  ///< the analysis's own
    bool is_created = false;           ///< or about to be; any other is read only through a stand-in
  };

  /// The empty tables, by `RelationName::key()`.
  std::unordered_map<std::string, Table> tables;
  /// Set where no file may be opened.
  std::optional<KnownFiles> known_files;
};

/// Binds scripts on one connection, and leaves nothing on it but the project's macros.
class Binder {
 public:
  Binder(duck::Connection connection, const BindCatalog& catalog);

  /// Scripts that are one query and read no file go to DuckDB in one round trip.
  std::vector<BindOutcome> bind(const std::vector<BindRequest>& requests);

  /// The same for plain queries, against stand-ins. Any other script, and one with errors, gets no binding and no
  /// error.
  std::vector<BindOutcome> bind_plain(const std::vector<BindRequest>& requests);

  duck::Connection& connection() { return connection_; }

 private:
  std::optional<PlacedError> create_macros(const Script& script);
  BindOutcome finish_query(const MappedSql& query, const duck::BindResult& result);

  duck::Connection connection_;
  const BindCatalog& catalog_;
  std::map<std::string, std::string> macros_;  ///< each one's definition on this connection, by name
};

/// Binds a script statement by statement, inside a transaction that it rolls back.
BindOutcome bind_statements(duck::Connection& connection, const BindCatalog& catalog, const BindRequest& request);

/// Finds a plan's table among the catalog's.
std::optional<lineage::ScannedTable> find_scanned(const BindCatalog& catalog, std::string_view schema,
                                                  std::string_view table);

/// DuckDB names a column such as `coalesce(*COLUMNS(*))` after the catalog, which in a run is the lake.
Binding named_as_in_lake(Binding binding);

/// Turns offsets in `statement`, after its first `skipped` bytes, into offsets in its file.
void place_in_file(lineage::QueryFacts& facts, const MappedSql& statement, std::size_t skipped = 0);

}  // namespace hw::analysis
