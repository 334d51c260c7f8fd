#pragma once

#include <string>

#include "connect/acceptance/rig.hpp"

/// Each check returns where it passes or does not apply, and throws a Failure otherwise.
namespace hw::connect::acceptance {

inline Outcome passed(std::string detail = "") { return {Status::Passed, std::move(detail)}; }
inline Outcome skipped(std::string reason) { return {Status::Skipped, std::move(reason)}; }

Outcome check_options(Rig& rig);
Outcome check_redaction(Rig& rig);

Outcome check_schema(Rig& rig);
Outcome check_cursor(Rig& rig);
Outcome check_state(Rig& rig);
Outcome check_version(Rig& rig);

Outcome check_types(Rig& rig);

Outcome check_zero_rows(Rig& rig);
Outcome check_replace(Rig& rig);
Outcome check_append(Rig& rig);
Outcome check_merge(Rig& rig);
Outcome check_partitioning(Rig& rig);
Outcome check_formats(Rig& rig);

Outcome check_abort(Rig& rig);
Outcome check_repeat(Rig& rig);
Outcome check_cancellation(Rig& rig);
Outcome check_staged_files(Rig& rig);

}  // namespace hw::connect::acceptance
