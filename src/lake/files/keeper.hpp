#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "duck/database.hpp"

/// DuckLake deletes a transaction's files when its commit fails. But where only a server's reply was lost, the catalog
/// has committed and lists them. While one of these lives, they outlast that. `vacuum` removes those that nothing
/// lists.
namespace hw::lake {

/// For one commit to a data folder on this machine.
class FileKeeper {
 public:
  FileKeeper(const std::string& data_path, std::vector<std::string> files);
  FileKeeper(const FileKeeper&) = delete;
  FileKeeper& operator=(const FileKeeper&) = delete;
  ~FileKeeper();

 private:
  std::vector<std::string> files_;
  std::filesystem::path links_;
};

/// For every commit to a data folder on S3. Make it while the instance has no open transaction.
class ObjectKeeper {
 public:
  ObjectKeeper(const duck::Database& database, const std::string& data_path);

 private:
  duck::Connection oldest_transaction_;
};

}  // namespace hw::lake
