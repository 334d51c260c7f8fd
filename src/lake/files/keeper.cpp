#include "lake/files/keeper.hpp"

#include <map>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "lake/files/folder.hpp"

namespace hw::lake {

using duck::Literal;
using duck::sql;

/// DuckLake has no list of a transaction's files, and listing a bucket for each commit would be slow.
void FileKeeper::watch_writes(const duck::Database& database) {
  duck::Connection(database).execute(
      sql("CALL enable_logging('FileSystem', storage = 'memory'); CALL truncate_duckdb_logs()"));
}

FileKeeper::FileKeeper(const duck::Database& database, const std::string& data_path,
                       std::vector<std::string> local_files)
    : local_files_(std::move(local_files)) {
  if (is_url(data_path)) {
    lock_objects(database, data_path);
    return;
  }
  links_ = fs::path(data_path) / "_headwater/.committing";
  fs::remove_all(links_);  // of a run that was killed here
  fs::create_directories(links_);
  std::error_code has_no_links;
  for (std::size_t i = 0; i < local_files_.size(); ++i)
    fs::create_hard_link(local_files_[i], links_ / std::to_string(i), has_no_links);
}

/// The secret with the longest scope counts, so the store refuses every request for just these objects.
void FileKeeper::lock_objects(const duck::Database& database, const std::string& data_path) {
  duck::Connection connection(database);
  const duck::Table written =
      connection.query(sql("SELECT DISTINCT message ->> 'path' AS path FROM duckdb_logs WHERE type = 'FileSystem' AND "
                           "(message ->> 'op') = 'WRITE' AND starts_with(path, {}) AND path NOT LIKE {}",
                           Literal{data_path}, Literal{"%/" + std::string(kJobFolderPrefix) + "%"}));
  connection.execute(sql("CALL disable_logging(); CALL truncate_duckdb_logs()"));
  if (written.rows.empty()) return;
  const duck::Table secret = connection.query(sql(
      "SELECT secret_string FROM duckdb_secrets() SEMI JOIN which_secret({}, 's3') USING (name)", Literal{data_path}));
  std::map<std::string, std::string> store;
  for (const auto& field : split(secret.rows.at(0).text(0), ';'))
    store[field.substr(0, field.find('='))] = field.substr(field.find('=') + 1);
  connection.execute(sql(
      "CREATE OR REPLACE TEMPORARY SECRET _committing (TYPE s3, PROVIDER config, SCOPE [{}], "
      "KEY_ID 'headwater-keeps-this', SECRET 'none', SESSION_TOKEN '', REGION {}, ENDPOINT {}, USE_SSL {}, "
      "URL_STYLE {})",
      duck::join_each(written.rows, [](const duck::Row& row) { return to_sql(Literal{row.text(0)}); }),
      Literal{store["region"]}, Literal{store["endpoint"]}, store["use_ssl"] != "false", Literal{store["url_style"]}));
  holds_secret_ = std::move(connection);
}

FileKeeper::~FileKeeper() {
  std::error_code ignored;
  for (std::size_t i = 0; i < local_files_.size(); ++i) {
    if (!fs::exists(local_files_[i], ignored)) fs::rename(links_ / std::to_string(i), local_files_[i], ignored);
  }
  if (!links_.empty()) fs::remove_all(links_, ignored);
  try {
    if (holds_secret_) holds_secret_->execute(sql("DROP SECRET _committing"));
  } catch (const std::exception&) {
    return;  // then the instance is of no more use anyway
  }
}

}  // namespace hw::lake
