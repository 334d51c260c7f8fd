#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "lake/pending_runs.hpp"
#include "report/output.hpp"
#include "run/events.hpp"

namespace hw::report {

/// Keeps the record of one run, from before its project is read. It never throws: a run matters more than its record.
class RunRecorder {
 public:
  /// A run `is_whole` where it selects every table.
  RunRecorder(const std::filesystem::path& project_root, std::string target, std::string run_id, bool is_whole);

  void operator()(const run::Event& event);
  /// `failure` is what stopped the run, if anything did. Only the first call counts.
  void end(const std::exception* failure);
  /// Moves this run, and any that ended here without the lock, into the lake's log. Gives a warning where it cannot.
  std::optional<Diagnostic> log(lake::Lake& locked);
  /// The same for a run that has ended without the lock, if its lake exists and is free.
  void log_if_free(const project::Project& project);
  /// It was no run after all, as when its command line is wrong.
  void discard() const { pending_.forget(report_.run_id); }

 private:
  [[nodiscard]] lake::RunEntry entry() const;
  void keep();

  lake::PendingRuns pending_;
  std::string target_;
  bool is_whole_;
  std::int64_t order_;
  Stopwatch clock_;
  run::RunReport report_;
  Diagnostics diagnostics_;
  std::string status_ = "running";
  bool is_logged_ = false;
};

/// The runs of one target, from its lake's log and from this folder.
class RunHistory {
 public:
  /// `project` is null where its settings cannot be read, and `lake` where there is none.
  RunHistory(const std::filesystem::path& project_root, const std::string& target, const project::Project* project,
             lake::Lake* lake)
      : pending_(project_root, target), project_(project), lake_(lake) {}

  /// Newest first: `run_id`, `status`, `started_at`, `seconds` and `counts` of each.
  [[nodiscard]] Json list(std::int64_t limit) const;
  /// The same, with its `diagnostics` and `nodes`.
  [[nodiscard]] std::optional<Json> find(const std::string& run_id) const;

 private:
  [[nodiscard]] Json summary_of(const lake::RunEntry& entry, bool is_pending) const;

  lake::PendingRuns pending_;
  const project::Project* project_;
  lake::Lake* lake_;
};

}  // namespace hw::report
