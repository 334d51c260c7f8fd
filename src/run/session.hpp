#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "run/context.hpp"
#include "run/deferral.hpp"
#include "run/unit_tests.hpp"

namespace hw::run {

/// The project checked against its lake, with the request's selection: all that comes before a run or a plan.
class Session {
 public:
  /// For a plan: reads the lake if there is one, and takes no lock.
  Session(const project::Project& project, const Request& request);
  /// For a run: takes the lake's lock, unless the project has errors.
  Session(const project::Project& project, const Request& request, const Caller& caller);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// An error in the project's own files, or in a node that is selected, upstream or downstream, stops a run.
  /// A source that has changed or cannot be read does not: it fails alone, and blocks what reads it. So does any node
  /// of dbt's.
  [[nodiscard]] bool has_blocking_errors() const;
  /// What to show before the run. Errors that do not stop it are summed up in one warning.
  [[nodiscard]] Diagnostics diagnostics() const;
  /// Those of the sources that will fail alone, which a run shows when it comes to them.
  [[nodiscard]] Diagnostics source_failures() const;

  /// Asks for what needs confirming, and readies the lake for `--defer`. Call it once, before building.
  void prepare_to_build(const Caller& caller);

  const project::Project& project;
  RunOptions options;
  analysis::AnalysisOptions analysis_options;
  std::unique_ptr<lake::Lake> lake;
  std::unique_ptr<Deferral> deferral;
  std::optional<Context> context;
  std::vector<UnitTest> unit_tests;

 private:
  void select();
  void select_companions();
  void check_against_lake(lake::OpenOptions access);
  void choose_full_refresh(const lake::LakeState& state);
  void choose_deferred(lake::Journal& journal);
  [[nodiscard]] std::vector<bool> concerned() const;
  [[nodiscard]] std::vector<bool> failing_sources() const;
  [[nodiscard]] bool has_errors_in(const std::vector<bool>& nodes) const;
  void refuse_what_atomic_cannot_do() const;

  const Request& request_;
  analysis::Analyser analyser_;
  std::shared_ptr<const analysis::Analysis> analysis_;
  Diagnostics own_diagnostics_;
  std::vector<std::string> only_copies_;                 ///< that `--full-refresh` would discard
  std::vector<const lake::StoredTable*> starting_rows_;  ///< of the deferred target, for tables that keep their rows
  std::optional<lake::LakeState> state_before_;
};

}  // namespace hw::run
