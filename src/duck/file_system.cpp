#include "duck/file_system.hpp"

#include <duckdb.h>

#include <algorithm>

#include "base/interrupt.hpp"

// These joined the stable C API in DuckDB 1.5, and the header that its makers publish in a package is older.
extern "C" {
struct FileSystemHandle;
struct OpenOptionsHandle;
struct FileHandle;
FileSystemHandle* duckdb_client_context_get_file_system(duckdb_client_context context);
void duckdb_destroy_file_system(FileSystemHandle** file_system);
duckdb_error_data duckdb_file_system_error_data(FileSystemHandle* file_system);
OpenOptionsHandle* duckdb_create_file_open_options();
duckdb_state duckdb_file_open_options_set_flag(OpenOptionsHandle* options, int flag, bool value);
void duckdb_destroy_file_open_options(OpenOptionsHandle** options);
duckdb_state duckdb_file_system_open(FileSystemHandle* file_system, const char* path, OpenOptionsHandle* options,
                                     FileHandle** file);
std::int64_t duckdb_file_handle_read(FileHandle* file, void* buffer, std::int64_t size);
std::int64_t duckdb_file_handle_write(FileHandle* file, const void* buffer, std::int64_t size);
duckdb_state duckdb_file_handle_close(FileHandle* file);
duckdb_error_data duckdb_file_handle_error_data(FileHandle* file);
void duckdb_destroy_file_handle(FileHandle** file);
}

namespace hw::duck {
namespace {

constexpr int kRead = 1;
constexpr int kWrite = 2;
constexpr int kCreate = 3;
constexpr std::uint64_t kBlock = 8U << 20U;

[[noreturn]] void fail(duckdb_error_data data) {
  const char* message = duckdb_error_data_message(data);
  SqlError error{.type = "io", .message = message == nullptr ? "DuckDB gave no reason" : message};
  duckdb_destroy_error_data(&data);
  throw_if_interrupted();
  throw QueryFailure(std::move(error));
}

class OpenFile {
 public:
  OpenFile(Connection& connection, const std::string& path, std::initializer_list<int> flags) {
    duckdb_client_context context = nullptr;
    duckdb_connection_get_client_context(static_cast<duckdb_connection>(connection.native()), &context);
    FileSystemHandle* file_system = duckdb_client_context_get_file_system(context);
    OpenOptionsHandle* options = duckdb_create_file_open_options();
    for (const int flag : flags) duckdb_file_open_options_set_flag(options, flag, true);
    const bool opened = duckdb_file_system_open(file_system, path.c_str(), options, &file_) == DuckDBSuccess;
    duckdb_error_data problem = opened ? nullptr : duckdb_file_system_error_data(file_system);
    duckdb_destroy_file_open_options(&options);
    duckdb_destroy_file_system(&file_system);
    duckdb_destroy_client_context(&context);
    if (!opened) fail(problem);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  /// Destroying a handle closes it, which would publish the part of an upload that was sent. It is leaked instead.
  ~OpenFile() {
    if (!is_partly_written_) duckdb_destroy_file_handle(&file_);
  }

  void copy_from(OpenFile& source, std::uint64_t limit) {
    std::string block(std::min(kBlock, limit), '\0');
    while (limit > 0) {
      throw_if_interrupted();
      const auto wanted = static_cast<std::int64_t>(std::min(kBlock, limit));
      const std::int64_t size = duckdb_file_handle_read(source.file_, block.data(), wanted);
      if (size < 0) fail(duckdb_file_handle_error_data(source.file_));
      if (size == 0) break;
      if (duckdb_file_handle_write(file_, block.data(), size) != size) fail(duckdb_file_handle_error_data(file_));
      limit -= size;
    }
    if (duckdb_file_handle_close(file_) == DuckDBError) fail(duckdb_file_handle_error_data(file_));
    is_partly_written_ = false;
  }

  void hold_back_until_copied() { is_partly_written_ = true; }

 private:
  FileHandle* file_ = nullptr;
  bool is_partly_written_ = false;
};

/// Secrets can be looked up only inside a transaction.
Connection in_transaction(const Database& database) {
  Connection connection(database);
  connection.execute(sql("BEGIN"));
  return connection;
}

}  // namespace

void download(const Database& database, const std::string& url, const std::filesystem::path& file,
              std::uint64_t limit) {
  Connection connection = in_transaction(database);
  OpenFile source(connection, url, {kRead});
  OpenFile(connection, file, {kWrite, kCreate}).copy_from(source, limit);
}

void upload(const Database& database, const std::filesystem::path& file, const std::string& url) {
  Connection connection = in_transaction(database);
  OpenFile source(connection, file, {kRead});
  // httpfs would hold up to 50 parts of 80 MB. A part is a ten-thousandth of the size that it is told to allow for.
  const std::uintmax_t allowed = std::max<std::uintmax_t>(2 * std::filesystem::file_size(file), 10'000 * kBlock);
  connection.execute(sql("SET SESSION s3_uploader_max_filesize = {}; SET SESSION s3_uploader_thread_limit = 6",
                         Literal{std::to_string(allowed) + "B"}));
  OpenFile target(connection, url, {kWrite, kCreate});
  target.hold_back_until_copied();
  target.copy_from(source, std::numeric_limits<std::uint64_t>::max());
}

}  // namespace hw::duck
