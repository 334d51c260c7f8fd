#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/project.hpp"

/// Reads a dbt project for DuckDB into a Project. python/headwater/dbt does all that needs Jinja or dbt's rules.
namespace hw::project::dbt {

inline constexpr const char* kProjectFile = "dbt_project.yml";

/// What dbt_project.yml and the profile say of the project as a whole.
struct Profile {
  std::string name;
  std::string target;  ///< the chosen one
  std::vector<std::string> targets;
  std::string timezone;
  /// The folders that hold dbt's files, each with a slash at its end.
  std::vector<std::string> folders;
  bool is_default_target = true;
};

/// Sets `project.front_end` for the dbt project in `folder`. With `must_have_target`, a target that the profile lacks
/// is a UsageError, and otherwise it means the profile's default.
Profile open(Project& project, const std::string& folder, bool must_have_target);

/// After `open`. Adds the tests, macros, connections and selections to `project`, and returns the nodes.
std::vector<Node> load_nodes(Project& project);

/// `node` after an edit of its file. Nothing where the whole project must be loaded again.
std::optional<Node> reload_model(const Project& project, const Node& node);

}  // namespace hw::project::dbt
