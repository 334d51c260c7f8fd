#pragma once

#include <string>

#include "analysis/diff/git.hpp"
#include "analysis/diff/version.hpp"

namespace hw::analysis::diff {

struct Baseline {
  Commit commit;
  Version version;  ///< empty where the commit has no project
};

/// The project as it was in a commit. `project` and `analysis` are those of the working tree, which give what a
/// commit cannot: the columns of sources that it did not record. It changes the current directory for a while.
Baseline load_baseline(const project::Project& project, const Analysis& analysis, const project::LoadOptions& options,
                       const std::string& git_ref, Outside outside = Outside::Recorded);

}  // namespace hw::analysis::diff
