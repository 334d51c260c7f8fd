#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/changes.hpp"
#include "diff/data.hpp"
#include "report/output.hpp"

namespace hw::report {

enum class DiffFormat { Text, Json, Markdown };

/// What the project was compared with.
struct DiffBase {
  std::string name;  ///< a ref as given, or a manifest's path
  std::optional<std::string> commit;
};

std::string render_diff(const DiffBase& base, const diff::Changes& changes, DiffFormat format);

std::string render_data_diff(const std::string& target, const std::vector<diff::DataDifference>& tables,
                             DiffFormat format);

}  // namespace hw::report
