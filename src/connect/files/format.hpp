#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hw::connect::files {

enum class Format { Parquet, Csv, Json, Excel };

/// As `format` spells them, in the order of `Format`.
const std::vector<std::string>& format_names();
const std::string& to_string(Format format);

/// Throws a Failure, with no place, for an unknown name.
Format format_named(const std::string& name);

/// In lower case, from the last dot but for that of `.gz`: ".csv", ".csv.gz". Empty where there is none.
std::string extension_of(std::string_view path);

/// What a path's extension says, if anything.
std::optional<Format> format_of(std::string_view path);

}  // namespace hw::connect::files
