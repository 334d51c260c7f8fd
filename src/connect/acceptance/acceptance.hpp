#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "project/project.hpp"

namespace hw::connect::acceptance {

struct Plan {
  std::string connection;
  /// A source of the project, for a connector that cannot write an entity to read. By default the first on it.
  std::optional<std::string> source;
  /// Another connection to the same system, to read back what a connector that cannot read has written.
  std::optional<std::string> read_with;
  std::vector<std::string> checks;  ///< empty for all
};

enum class Status { Passed, Failed, Skipped };

struct Outcome {
  Status status = Status::Passed;
  std::string detail;  ///< the reason, unless it passed
};

std::vector<std::string> check_names();

/// Runs the checks in order, and removes the entities that they made. Throws a Failure where it cannot begin.
void run_suite(const project::Project& project, const Plan& plan,
               const std::function<void(const std::string& check, const Outcome&)>& report);

}  // namespace hw::connect::acceptance
