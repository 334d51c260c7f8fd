#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "lake/state.hpp"
#include "report/output.hpp"

namespace hw::cli {

Option table_argument();

using HistoryJson = report::Json (*)(const RelationName&, const std::vector<lake::WriteRecord>&);
using HistoryText = std::string (*)(const RelationName&, const std::vector<lake::WriteRecord>&);

/// Prints the writes of the table that TABLE names, in one of two ways.
Exit show_history(const Invocation& invocation, HistoryJson json, HistoryText text);

}  // namespace hw::cli
