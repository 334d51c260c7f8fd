#include "lake/files/keeper.hpp"

#include <map>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"

namespace hw::lake {

FileKeeper::FileKeeper(const std::string& data_path, std::vector<std::string> files)
    : files_(std::move(files)), links_(fs::path(data_path) / "_headwater/.committing") {
  fs::remove_all(links_);  // of a run that was killed here
  fs::create_directories(links_);
  std::error_code has_no_links;
  for (std::size_t i = 0; i < files_.size(); ++i)
    fs::create_hard_link(files_[i], links_ / std::to_string(i), has_no_links);
}

FileKeeper::~FileKeeper() {
  std::error_code ignored;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (!fs::exists(files_[i], ignored)) fs::rename(links_ / std::to_string(i), files_[i], ignored);
  }
  fs::remove_all(links_, ignored);
}

/// DuckLake deletes outside any transaction, and so sees the secrets as the oldest open one does. That one begins while
/// the data folder has a secret which the store refuses. Every query comes after that secret is dropped.
ObjectKeeper::ObjectKeeper(const duck::Database& database, const std::string& data_path)
    : oldest_transaction_(database) {
  using duck::Literal;
  using duck::sql;
  duck::Connection connection(database);
  const duck::Table secret = connection.query(sql(
      "SELECT secret_string FROM duckdb_secrets() SEMI JOIN which_secret({}, 's3') USING (name)", Literal{data_path}));
  std::map<std::string, std::string> store;
  for (const auto& field : split(secret.rows.at(0).text(0), ';'))
    store[field.substr(0, field.find('='))] = field.substr(field.find('=') + 1);
  // Of two secrets with one scope, that with the first name counts.
  connection.execute(
      sql("CREATE TEMPORARY SECRET _keeper (TYPE s3, PROVIDER config, SCOPE {}, KEY_ID 'headwater-keeps-this', "
          "SECRET 'none', SESSION_TOKEN '', REGION {}, ENDPOINT {}, USE_SSL {}, URL_STYLE {})",
          Literal{data_path}, Literal{store["region"]}, Literal{store["endpoint"]}, store["use_ssl"] != "false",
          Literal{store["url_style"]}));
  oldest_transaction_.execute(sql("BEGIN; SELECT count(*) FROM duckdb_secrets()"));
  connection.execute(sql("DROP SECRET _keeper"));
}

}  // namespace hw::lake
