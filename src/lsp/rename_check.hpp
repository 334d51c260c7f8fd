#pragma once

#include <optional>
#include <set>
#include <string>

#include "lsp/features.hpp"

namespace hw::lsp {

[[noreturn]] void refuse_rename(const std::string& why, const std::string& help = "");

/// All that a rename is meant to change, as the project's readers see it.
struct Intent {
  std::optional<NodeId> table;
  RelationName new_table;
  std::set<NodeId> carriers;
  std::string old_column;
  std::string new_column;
};

struct Proposal {
  Renaming renaming;
  Intent intent;
};

/// Analyses the project as it would be. Refuses unless it has no new error, and but for `intent`, each model and test
/// has the columns, types and lineage that it has now. `control` is the same rename to a name that nothing else has,
/// and each name must refer to what it does there.
void check_renaming(const View& view, const Proposal& proposal, const Proposal& control);

}  // namespace hw::lsp
