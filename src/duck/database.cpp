#include "duck/database.hpp"

#include <duckdb.h>

#include <mutex>
#include <set>
#include <stdexcept>

#include "base/hash.hpp"
#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/memory_cap.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "duck/c_types.hpp"
#include "duck/stand_in.hpp"

namespace hw::duck {
namespace {

/// A C API value with its destructor.
template <class T, void (*destroy)(T*)>
struct Owned {
  Owned() = default;
  explicit Owned(T value) : value(value) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { destroy(&value); }

  T value{};
};

using Result = Owned<duckdb_result, duckdb_destroy_result>;
using Prepared = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;

[[noreturn]] void fail(const char* message) {
  throw_if_interrupted();
  throw QueryFailure(parse_error(message == nullptr ? "DuckDB gave no reason" : message));
}

/// For one call, because a connection may outlive the work that was cancelled.
OnInterrupt stop_on_interrupt(Connection& connection) {
  return OnInterrupt([&connection] { connection.interrupt(); });
}

void run(duckdb_connection connection, const Sql& statements, Result& result) {
  throw_if_interrupted();
  if (duckdb_query(connection, statements.text().c_str(), &result.value) == DuckDBError) {
    fail(duckdb_result_error(&result.value));
  }
}

/// DuckDB makes several statements of one that holds a PIVOT with no IN list, and `duckdb_query` would answer with
/// the result of one that it added. This gives the result of the statement as it was written.
void run_for_result(duckdb_connection connection, const Sql& statement, Result& result) {
  if (lower(statement.text()).find("pivot") == std::string::npos) return run(connection, statement, result);
  throw_if_interrupted();
  Owned<duckdb_extracted_statements, duckdb_destroy_extracted> parts;
  const idx_t count = duckdb_extract_statements(connection, statement.text().c_str(), &parts.value);
  if (count <= 1) return run(connection, statement, result);
  for (idx_t i = 0; i < count; ++i) {
    Prepared prepared;
    if (duckdb_prepare_extracted_statement(connection, parts.value, i, &prepared.value) == DuckDBError) {
      fail(duckdb_prepare_error(prepared.value));
    }
    const auto type = duckdb_prepared_statement_type(prepared.value);
    // Without the transaction that it may add, a failure leaves none open.
    if (type == DUCKDB_STATEMENT_TYPE_TRANSACTION || type == DUCKDB_STATEMENT_TYPE_SET) continue;
    duckdb_destroy_result(&result.value);
    if (duckdb_execute_prepared(prepared.value, &result.value) == DuckDBError) fail(duckdb_result_error(&result.value));
  }
}

void prepare(duckdb_connection connection, const Sql& statement, Prepared& prepared) {
  throw_if_interrupted();
  if (duckdb_prepare(connection, statement.text().c_str(), &prepared.value) == DuckDBError) {
    fail(duckdb_prepare_error(prepared.value));
  }
}

std::string value_at(duckdb_type type, void* data, idx_t row) {
  switch (type) {
    case DUCKDB_TYPE_BLOB:
    case DUCKDB_TYPE_VARCHAR: {
      duckdb_string_t* text = static_cast<duckdb_string_t*>(data) + row;
      return {duckdb_string_t_data(text), duckdb_string_t_length(*text)};
    }
    case DUCKDB_TYPE_BOOLEAN:
      return static_cast<bool*>(data)[row] ? "true" : "false";
    case DUCKDB_TYPE_INTEGER:
      return std::to_string(static_cast<std::int32_t*>(data)[row]);
    case DUCKDB_TYPE_BIGINT:
      return std::to_string(static_cast<std::int64_t*>(data)[row]);
    case DUCKDB_TYPE_UBIGINT:
      return std::to_string(static_cast<std::uint64_t*>(data)[row]);
    default:
      throw std::logic_error("a result column must be cast to VARCHAR to be read");
  }
}

void read_rows(duckdb_result& result, const std::function<void(Row&)>& each) {
  const idx_t width = duckdb_column_count(&result);
  for (;;) {
    const Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk(duckdb_fetch_chunk(result));
    if (chunk.value == nullptr) break;
    std::vector<Row> rows(duckdb_data_chunk_get_size(chunk.value), Row{{width, std::nullopt}});
    for (idx_t column = 0; column < width; ++column) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk.value, column);
      const duckdb_type type = duckdb_column_type(&result, column);
      std::uint64_t* validity = duckdb_vector_get_validity(vector);
      void* data = duckdb_vector_get_data(vector);
      for (idx_t row = 0; row < rows.size(); ++row) {
        if (duckdb_validity_row_is_valid(validity, row)) rows[row].values[column] = value_at(type, data, row);
      }
    }
    for (auto& row : rows) each(row);
  }
  // A stream that fails midway just ends.
  if (const char* message = duckdb_result_error(&result)) fail(message);
}

}  // namespace

const std::string& Row::text(std::size_t column) const {
  static const std::string kEmpty;
  return is_null(column) ? kEmpty : *values[column];
}

std::int64_t Row::integer(std::size_t column) const { return optional_integer(column).value_or(0); }

std::optional<std::int64_t> Row::optional_integer(std::size_t column) const { return parse_integer(text(column)); }

Sql as_text(const Sql& query) { return sql("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({}\n)", query); }

struct Database::Handle {
  Owned<duckdb_database, duckdb_close> database;
  std::mutex mutex;
  std::set<std::string, std::less<>> extensions;
};

Database::Database(const DatabaseOptions& options) : handle_(std::make_shared<Handle>()) {
  const auto spill = options.spill_directory.empty() ? std::filesystem::temp_directory_path() : options.spill_directory;
  std::error_code read_only;  // matters only to a query that spills, which then says so
  std::filesystem::create_directories(spill, read_only);
  Owned<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(&config.value);
  duckdb_set_config(config.value, "temp_directory", (spill / ("spill-" + random_id())).c_str());
  if (!options.extensions.empty()) duckdb_set_config(config.value, "allow_unsigned_extensions", "true");
  // Under `ulimit -v`, DuckDB would still plan for the whole machine's memory, and fail where it could spill.
  if (const auto memory = options.memory_bytes ? options.memory_bytes : memory_under_cap())
    duckdb_set_config(config.value, "memory_limit", (std::to_string(*memory) + "B").c_str());
  if (options.threads) duckdb_set_config(config.value, "threads", std::to_string(*options.threads).c_str());
  char* message = nullptr;
  if (duckdb_open_ext(nullptr, &handle_->database.value, config.value, &message) == DuckDBError) {
    fail(take_string(message).c_str());
  }
  Connection connection(*this);
  define_stand_ins(connection);
  if (!options.extensions.empty()) {
    connection.load_extensions(options.extensions);
    // DuckDB lets this be turned off, and never on again.
    connection.execute(sql("SET GLOBAL allow_unsigned_extensions = false"));
  }
  // The calendar would otherwise follow the machine's locale, as the zone follows TZ.
  connection.execute(sql("SET GLOBAL TimeZone = {}; SET GLOBAL Calendar = 'gregorian'", Literal{options.timezone}));
}

struct Connection::Handle {
  explicit Handle(Database owner) : database(std::move(owner)) {}

  Database database;
  Owned<duckdb_connection, duckdb_disconnect> connection;
};

Connection::Connection(const Database& database) : handle_(std::make_unique<Handle>(database)) {
  if (duckdb_connect(database.handle_->database.value, &handle_->connection.value) == DuckDBError) {
    fail("cannot connect to DuckDB");
  }
  execute(sql("SET errors_as_json = true"));
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

void Connection::execute(const Sql& statements) {
  const OnInterrupt stop = stop_on_interrupt(*this);
  Result result;
  run(handle_->connection.value, statements, result);
}

Table Connection::query(const Sql& query) {
  const OnInterrupt stop = stop_on_interrupt(*this);
  Result result;
  run_for_result(handle_->connection.value, query, result);
  Table table;
  for (idx_t i = 0; i < duckdb_column_count(&result.value); ++i) {
    table.names.emplace_back(duckdb_column_name(&result.value, i));
  }
  read_rows(result.value, [&](Row& row) { table.rows.push_back(std::move(row)); });
  return table;
}

std::int64_t Connection::integer(const Sql& query) {
  const Table table = this->query(query);
  return table.rows.empty() ? 0 : table.rows.front().integer(0);
}

void Connection::stream(const Sql& query, const std::function<void(const Row&)>& each) {
  const OnInterrupt stop = stop_on_interrupt(*this);
  Prepared prepared;
  prepare(handle_->connection.value, query, prepared);
  Result result;
  if (duckdb_execute_prepared_streaming(prepared.value, &result.value) == DuckDBError) {
    fail(duckdb_result_error(&result.value));
  }
  read_rows(result.value, each);
}

Columns Connection::describe(const Sql& query) {
  const OnInterrupt stop = stop_on_interrupt(*this);
  Prepared prepared;
  prepare(handle_->connection.value, query, prepared);
  Columns columns;
  for (idx_t i = 0; i < duckdb_prepared_statement_column_count(prepared.value); ++i) {
    columns.push_back({take_string(duckdb_prepared_statement_column_name(prepared.value, i)),
                       take_type(duckdb_prepared_statement_column_logical_type(prepared.value, i))});
  }
  return columns;
}

bool Connection::is_query(const Sql& statement) {
  const OnInterrupt stop = stop_on_interrupt(*this);
  Prepared prepared;
  prepare(handle_->connection.value, statement, prepared);
  return duckdb_prepared_statement_type(prepared.value) == DUCKDB_STATEMENT_TYPE_SELECT;
}

void Connection::load_extension(std::string_view name) { load_extensions({std::string(name)}); }

void Connection::load_extensions(const std::vector<std::string>& names) {
  auto& shared = *handle_->database.handle_;
  const std::scoped_lock lock(shared.mutex);
  auto missing = names;
  std::erase_if(missing, [&](const std::string& name) { return shared.extensions.contains(name); });
  parallel_for(missing.size(), [&](std::size_t i, std::size_t /*worker*/) {
    const auto file = resource_directory() / "extensions" / (missing[i] + ".duckdb_extension");
    Connection(database()).execute(sql("LOAD {}", Literal{file.native()}));
  });
  shared.extensions.insert(missing.begin(), missing.end());
}

void Connection::rollback() noexcept {
  Result result;
  duckdb_query(handle_->connection.value, "ROLLBACK", &result.value);
}

void Connection::interrupt() { duckdb_interrupt(handle_->connection.value); }

void* Connection::native() const { return handle_->connection.value; }

const Database& Connection::database() const { return handle_->database; }

}  // namespace hw::duck
