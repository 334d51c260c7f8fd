#pragma once

#include <optional>
#include <string>

#include "connect/connector.hpp"

namespace hw::connect {

/// Of the columns that came as `gone` went, the one that is most like it in name, place and type.
std::optional<std::string> likely_new_name(const Column& gone, const Columns& before, const Columns& after);

/// The warning that `column` turns NULL and seems to be called `likely` now. Analysis makes an error of it where a
/// model reads the column.
Diagnostic looks_renamed(const std::string& column, const std::string& likely, const std::string& where);
bool says_renamed(const Diagnostic& diagnostic, const std::string& column);

/// With the new name for each column that has only its old one.
Columns with_new_names(Columns columns, const std::vector<project::RenamedColumn>& renames);

}  // namespace hw::connect
