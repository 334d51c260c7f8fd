#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/source.hpp"

namespace hw::project {

enum class MomentKind { Date, Timestamp, TimestampTz };

/// What an ISO 8601 text is: "2026-01-31", "2026-01-31 08:00[:00[.5]]", or the latter with "Z" or "+01[:00]".
/// Nothing for any other text, or for a day or time that does not exist.
std::optional<MomentKind> moment_kind(std::string_view text);

/// Such a text as DuckDB reads it: it takes an offset only after seconds.
std::string with_seconds(std::string text);

/// Throws a Failure, with a suggestion, unless DuckDB knows this time zone.
void check_time_zone(const Located<std::string>& zone);

}  // namespace hw::project
