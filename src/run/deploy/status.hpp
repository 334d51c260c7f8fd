#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/request.hpp"

namespace hw::engines::flink {
struct Progress;
}

namespace hw::run::deploy {

struct JobStatus {
  std::string model;
  std::string engine;
  std::optional<std::string> id;
  /// running, starting, failing, failed, stopped, absent or unknown.
  std::string state;
  std::optional<std::string> failure;
  /// Why `deploy` would change it. Empty where it would not, or that is not known.
  std::string change;
};

/// Of the selected continuous models, and of jobs that no model asks for. What keeps a state unknown is added to
/// `warnings`.
std::vector<JobStatus> job_statuses(const project::Project& project, const Selectors& selectors, Diagnostics& warnings);

/// One of the words of `JobStatus::state`.
std::string state_of(const engines::flink::Progress& progress);

}  // namespace hw::run::deploy
