#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "project/project.hpp"

namespace hw::project {

inline constexpr const char* kRecordedSchemasFile = "schemas.yml";

/// Throws a Failure where the file as a whole cannot be used.
RecordedSchemas parse_recorded_schemas(const SourcePtr& file, Diagnostics& diagnostics);

/// The sink's key in `RecordedSchemas::sinks`.
std::string recorded_key(const SinkSpec& sink);

/// "`b` is new, `a` is gone". Empty where names, order, types and nullability all agree.
std::string column_differences(const Columns& before, const Columns& after);

Diagnostic outdated_warning(const Project& project, std::string_view difference, const Span& span);

/// Warns where a destination, just described, is not as it was when it was pulled from this target.
void check_recorded_sink(const Project& project, const SinkSpec& sink, const std::optional<Columns>& live,
                         Diagnostics& diagnostics);

/// The text of schemas.yml. Equal schemas give equal text.
std::string to_yaml(const RecordedSchemas& schemas);

/// The command that writes schemas.yml again, from the same target.
std::string pull_command(const Project& project);

}  // namespace hw::project
