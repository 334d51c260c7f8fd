#pragma once

#include <string>

#include "project/project.hpp"

namespace hw::project {

inline constexpr const char* kRecordedSchemasFile = "schemas.yml";

/// Throws a Failure where the file as a whole cannot be used.
RecordedSchemas parse_recorded_schemas(const SourcePtr& file, Diagnostics& diagnostics);

/// The text of schemas.yml. Equal schemas give equal text.
std::string to_yaml(const RecordedSchemas& schemas);

}  // namespace hw::project
