#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "project/files.hpp"

namespace hw::project {

struct Commit {
  std::string id;
  std::string description;  ///< "main", "the merge base with origin/main"
};

/// The git repository that holds a project. Nothing here writes to it. Each method throws a Failure with git's reason.
class Repository {
 public:
  explicit Repository(const std::filesystem::path& project_root);

  /// `REF...` is the merge base of REF and HEAD, and an empty `ref` is that of the default branch.
  [[nodiscard]] Commit resolve(const std::string& ref) const;

  /// The project's files as they are in `commit`. Data that the commit lacks, such as ignored files, is the working
  /// tree's.
  [[nodiscard]] std::shared_ptr<const FileProvider> files_at(const Commit& commit) const;

 private:
  std::filesystem::path top_;
  std::string prefix_;  ///< from `top_` to the project: empty, or ending in a slash
};

}  // namespace hw::project
