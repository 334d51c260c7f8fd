#include "duck/appender.hpp"

#include <duckdb.h>

namespace hw::duck {
namespace {

/// DuckDB counts only rows before it flushes, however long their values are.
constexpr std::size_t kMostUnflushedBytes = std::size_t{16} << 20U;

duckdb_appender as_appender(void* handle) { return static_cast<duckdb_appender>(handle); }

}  // namespace

Appender::Appender(Connection& connection, const std::string& temporary_table) {
  duckdb_appender made = nullptr;
  if (duckdb_appender_create_ext(static_cast<duckdb_connection>(connection.native()), "temp", "main",
                                 temporary_table.c_str(), &made) == DuckDBError) {
    duckdb_appender_destroy(&made);
    throw std::logic_error("there is no temporary table " + temporary_table);
  }
  handle_ = made;
}

Appender::~Appender() {
  duckdb_appender made = as_appender(handle_);
  duckdb_appender_destroy(&made);
}

void Appender::check(int state) const {
  if (state != DuckDBError) return;
  const char* message = duckdb_appender_error(as_appender(handle_));
  throw QueryFailure(parse_error(message != nullptr ? message : "DuckDB gave no reason"));
}

void Appender::add(std::int64_t number) { check(duckdb_append_int64(as_appender(handle_), number)); }

void Appender::add(std::optional<std::string_view> text) {
  if (!text) return check(duckdb_append_null(as_appender(handle_)));
  check(duckdb_append_varchar_length(as_appender(handle_), text->data(), text->size()));
  unflushed_bytes_ += text->size();
}

void Appender::end_row() {
  check(duckdb_appender_end_row(as_appender(handle_)));
  if (unflushed_bytes_ > kMostUnflushedBytes) flush();
}

void Appender::flush() {
  check(duckdb_appender_flush(as_appender(handle_)));
  unflushed_bytes_ = 0;
}

}  // namespace hw::duck
