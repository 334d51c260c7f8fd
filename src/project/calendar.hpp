#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/source.hpp"

namespace hw::project {

enum class MomentKind { Date, Timestamp, TimestampTz };

/// What `parse_iso_moment` finds in a text. Nothing for one that is finer than a microsecond.
std::optional<MomentKind> moment_kind(std::string_view text);

/// Throws a Failure, with a suggestion, unless DuckDB knows this time zone.
void check_time_zone(const Located<std::string>& zone);

}  // namespace hw::project
