#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace hw::project {

/// A node of a Headwater or dbt project, as selectors see it.
struct Selectable {
  RelationName name;
  std::vector<std::string> aliases;  ///< other whole names, such as dbt's unique id
  std::string path;
  std::vector<std::string> tags;
  std::vector<std::size_t> parents;
  std::vector<std::string> labels;  ///< as a Node's
};

struct Selection {
  std::vector<std::string> include;  ///< everything where empty
  std::vector<std::string> exclude;
  /// Answers `changed:GIT_REF`.
  std::function<std::vector<RelationName>(const std::string& git_ref)> changed;
  /// Whether dbt's methods are known too. As in dbt, a method may then select nothing.
  bool has_dbt_methods = false;
};

/// Whether each node is selected. Throws a UsageError, with a suggestion, for a selector that is malformed or
/// names nothing.
std::vector<bool> select(const std::vector<Selectable>& nodes, const Selection& selection);

}  // namespace hw::project
