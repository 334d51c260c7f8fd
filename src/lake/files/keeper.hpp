#pragma once

#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"

namespace hw::lake {

/// DuckLake deletes a transaction's files when its commit fails. But where only a server's reply was lost, the catalog
/// has committed and lists them. While this lives, they outlast that. If the commit did fail, `vacuum` removes them.
class FileKeeper {
 public:
  /// Call it before the transaction begins, for a data folder on S3.
  static void watch_writes(const duck::Database& database);

  /// `local_files` are those of a data folder on this machine.
  FileKeeper(const duck::Database& database, const std::string& data_path, std::vector<std::string> local_files);
  FileKeeper(const FileKeeper&) = delete;
  FileKeeper& operator=(const FileKeeper&) = delete;
  ~FileKeeper();

 private:
  void lock_objects(const duck::Database& database, const std::string& data_path);

  std::vector<std::string> local_files_;
  std::filesystem::path links_;
  std::optional<duck::Connection> holds_secret_;
};

}  // namespace hw::lake
