#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/request.hpp"

namespace hw::run::deploy {

struct Request {
  Selectors selectors;
  bool stop = false;
  /// Start from the oldest messages, even where a savepoint would do.
  bool full_refresh = false;
  /// Only write the SQL. No cluster is asked.
  bool dry_run = false;
  std::optional<Duration> wait;  ///< for the lake's lock
};

struct Outcome {
  std::string model;
  /// unchanged, started, resumed, replaced, restarted, stopped, failed, or printed for a dry run.
  std::string action;
  std::optional<std::string> job_id;
  std::optional<std::string> savepoint;  ///< that the job started from, or was stopped with
  std::optional<std::string> sql;
};

struct Report {
  std::vector<Outcome> jobs;
  Diagnostics diagnostics;
};

/// Makes the jobs match the project's continuous models. One that fails does not stop the others.
Report deploy_project(const project::Project& project, const Request& request, const Caller& caller);

}  // namespace hw::run::deploy
