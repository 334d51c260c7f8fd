#pragma once

#include <map>
#include <string>
#include <vector>

#include "run/context.hpp"

/// A development lake gathers tables from other branches and from other weeks. Beside another target, these must not
/// pass for current.
namespace hw::run {

struct Outdated {
  std::string why;  ///< follows the table's name: "is older than that of `prod`"
  /// False where it was built from this very project, only on data that the other target has changed since.
  bool is_superseded = true;
};
using OutdatedTables = std::map<RelationName, Outdated>;

/// Lets the analysis take a node's columns from a lake, where it can find them no other way.
void know_from(const lake::LakeState& state, const project::Project& project, NodeId id,
               analysis::AnalysisOptions& options);

/// The tables of `local` that are not current, by the project and by `theirs`, the latest state of the target `target`.
OutdatedTables outdated_tables(const project::Project& project, const lake::LakeState& local,
                               const lake::LakeState& theirs, const std::string& target);

/// `consequence` says what the command does with the table.
Diagnostic outdated_table(const RelationName& name, const Outdated& outdated, const std::string& consequence,
                          const std::string& target);

/// For a deferred run: what is wrong with the inputs that it reads here, because the other target lacks them.
Diagnostics check_local_inputs(const Context& context, const lake::LakeState& local);

}  // namespace hw::run
