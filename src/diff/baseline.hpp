#pragma once

#include <string>

#include "diff/version.hpp"
#include "project/git.hpp"

namespace hw::diff {

struct Baseline {
  project::Commit commit;
  Version version;  ///< empty where the commit has no project
};

/// The project as it was in a commit. `project` and `analysis` are those of the working tree, which give what a
/// commit cannot: the columns of sources that it did not record. It changes the current directory for a while.
Baseline load_baseline(const project::Project& project, const Analysis& analysis, const project::LoadOptions& options,
                       const std::string& git_ref, analysis::Outside outside = analysis::Outside::Recorded);

/// The nodes of `project` that `diff GIT_REF` lists as added or changed, for the `changed:` selector. An empty
/// `git_ref` means the default branch. Throws a Failure where git cannot give that commit.
std::vector<RelationName> changed_nodes(const project::Project& project, const Analysis& analysis,
                                        const project::LoadOptions& options, const std::string& git_ref);

}  // namespace hw::diff
