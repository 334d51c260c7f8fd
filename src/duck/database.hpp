#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duck/error.hpp"
#include "duck/sql.hpp"

namespace hw::duck {

/// One row of a result, as text. Only VARCHAR, BLOB, BOOLEAN, INTEGER, BIGINT and UBIGINT columns can be read:
/// cast any other in the query, or wrap the query in `as_text`.
struct Row {
  std::vector<std::optional<std::string>> values;

  [[nodiscard]] bool is_null(std::size_t column) const { return !values.at(column); }
  /// NULL reads as "", 0 and false.
  [[nodiscard]] const std::string& text(std::size_t column) const;
  [[nodiscard]] std::int64_t integer(std::size_t column) const;
  [[nodiscard]] bool boolean(std::size_t column) const { return text(column) == "true"; }
  [[nodiscard]] std::optional<std::int64_t> optional_integer(std::size_t column) const;
};

struct Table {
  std::vector<std::string> names;
  std::vector<Row> rows;
};

/// `query` with every column cast to VARCHAR.
Sql as_text(const Sql& query);

struct DatabaseOptions {
  std::string timezone = "UTC";
  /// Where DuckDB spills what does not fit in memory. Empty for a folder of the system's.
  std::filesystem::path spill_directory;
  /// Extensions that the program carries, loaded before any other SQL. Checking a signature takes ten times as long as
  /// the load, so these are trusted as libduckdb.so beside them is: by the checksum that the build pinned. Whatever is
  /// loaded later must be signed.
  std::vector<std::string> extensions;
  /// Nothing for DuckDB's choice: most of the machine's memory, and all of its cores.
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::size_t> threads;
};

/// An in-memory DuckDB instance. Copies share it, and it lives as long as any of its connections.
class Database {
 public:
  explicit Database(const DatabaseOptions& options = {});

 private:
  friend class Connection;
  struct Handle;
  std::shared_ptr<Handle> handle_;
};

/// For one thread at a time. Each method throws QueryFailure, or Interrupted after Ctrl-C.
class Connection {
 public:
  explicit Connection(const Database& database);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  void execute(const Sql& statements);
  Table query(const Sql& query);
  /// The first column of the first row: a count, or the rows that an INSERT, UPDATE or DELETE changed.
  std::int64_t integer(const Sql& query);
  /// Calls `each` row by row, without holding the whole result.
  void stream(const Sql& query, const std::function<void(const Row&)>& each);
  /// The names and types that a query returns, without running it. Repeated names stay repeated.
  Columns describe(const Sql& query);
  /// Whether DuckDB binds `statement` as one that only reads.
  bool is_query(const Sql& statement);

  /// Loads an extension that the program carries. Does nothing the second time.
  void load_extension(std::string_view name);
  /// Loads several at once: most of the time goes into checking their signatures.
  void load_extensions(const std::vector<std::string>& names);
  /// Rolls back any open transaction, even after Ctrl-C. Never throws.
  void rollback() noexcept;
  /// Stops the running statement. Safe to call from another thread.
  void interrupt();

  [[nodiscard]] const Database& database() const;
  /// The duckdb_connection, for the other files of this folder.
  [[nodiscard]] void* native() const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace hw::duck
