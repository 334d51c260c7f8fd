#pragma once

#include <string>
#include <vector>

#include "analysis/analysis.hpp"

namespace hw::analysis {

/// The nodes of `project` that `diff GIT_REF` lists as added or changed, for the `changed:` selector. An empty
/// `git_ref` means the default branch. Throws a Failure where git cannot give that commit.
std::vector<RelationName> changed_nodes(const project::Project& project, const Analysis& analysis,
                                        const project::LoadOptions& options, const std::string& git_ref);

}  // namespace hw::analysis
