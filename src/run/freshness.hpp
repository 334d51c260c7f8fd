#pragma once

#include <map>
#include <optional>

#include "run/decide/plan.hpp"
#include "run/results.hpp"

/// `@freshness`: a table is as fresh as the newest value of its `column=`, or else as the last run that found it
/// current.
namespace hw::run {

/// After a run: notes the time for each table with a `@freshness` that it built or found up to date. Gives a warning
/// where it cannot.
Diagnostics record_found_current(const Context& context, const RunReport& report, lake::Lake& lake);

/// For each selected node with a `@freshness`, the time that its age counts from, if it has any. `lake` may be null.
std::map<RelationName, Instant> table_ages(const Context& context, lake::Lake* lake);

void mark_overdue(const Context& context, const std::map<RelationName, Instant>& ages, Plan& plan);

}  // namespace hw::run
