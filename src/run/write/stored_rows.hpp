#pragma once

#include "run/context.hpp"

/// What is done to the table that a write continues, before its strategy sees it. Each is a write of its own in the
/// journal, and in the same transaction as the one that follows.
namespace hw::run {

/// Applies each `@renamed_column` that is due.
void rename_stored_columns(Context& context, lake::Lake& lake, project::NodeId id);

void remove_stored_rows(Context& context, lake::Lake& lake, project::NodeId id, const duck::Sql& condition);

}  // namespace hw::run
