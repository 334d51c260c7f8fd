#pragma once

#include <filesystem>
#include <string>

namespace hw::diff {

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

  /// Writes the project's folder as it is in `commit`, somewhere under the empty folder `scratch`, and returns it.
  /// Data that the commit lacks, such as ignored files, is linked in from the working tree.
  [[nodiscard]] std::filesystem::path copy_project(const Commit& commit, const std::filesystem::path& scratch) const;

 private:
  std::filesystem::path top_;
  std::string prefix_;  ///< from `top_` to the project: empty, or ending in a slash
};

}  // namespace hw::diff
