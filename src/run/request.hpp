#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "lake/journal.hpp"
#include "run/events.hpp"

namespace hw::run {

struct Context;
class Resident;

/// What a retry takes over from the run before it.
struct Resumption {
  std::set<RelationName> unfinished;
  std::set<RelationName> deliver_only;
  Checkpoint checkpoint;
};

/// Selectors, as `run` takes them.
struct Selectors {
  std::vector<std::string> include;  ///< everything where empty
  std::vector<std::string> exclude;
  /// How the project was loaded, so that `changed:` loads its other version likewise.
  project::LoadOptions load;
  std::string named;  ///< one of `Project::selections`, in place of the two lists
};

/// By NodeId. Throws a UsageError for a selector that names nothing.
std::vector<bool> select_nodes(const project::Project& project, const analysis::Analysis& analysis,
                               const Selectors& selectors);

/// By position in `Analysis::tests`. A test goes with its node. One of dbt's is also chosen, or left out, by its own
/// name and labels, or with any table that it reads.
std::vector<bool> select_tests(const project::Project& project, const analysis::Analysis& analysis,
                               const Selectors& selectors);

/// Computes the selected tables again, and all that was computed from them.
struct Restatement {
  /// Rows that cannot be computed again go too.
  bool discards = false;
};

/// What a caller asks of one run.
struct Request {
  std::string run_id = lake::new_run_id();
  Selectors selectors;
  bool force = false;
  bool full_refresh = false;
  bool atomic = false;
  /// The first and last window of a backfill, in each model's own time zone.
  std::optional<std::string> from;
  std::optional<std::string> to;
  /// The target to read what is not built here from.
  std::optional<std::string> defer;
  /// How long to wait for another writer. Nothing means for ever.
  std::optional<Duration> wait;
  std::optional<Restatement> restatement;
  /// Chooses the nodes in place of `selectors`.
  std::optional<Resumption> resumption;
  /// Narrows what the selectors choose.
  std::function<bool(const RelationName&)> admits;
  /// What the caller keeps from one run to the next, if anything.
  Resident* resident = nullptr;
};

/// How a run speaks to whoever started it.
struct Caller {
  Observer observe = [](const Event& /*event*/) {};
  /// Asked before an action that destroys data, and throws to refuse it. Without one, every such action is refused.
  std::function<void(const std::string& action)> confirm;
  /// Told who holds the lake, before the run waits for it.
  std::function<void(const std::string& holder)> on_wait;
  /// Where the project checks: called before the first write, and after the last with what stopped the run, if
  /// anything did. Between the two the lake's lock is held, and the context lives. Neither may throw.
  std::function<void(const Context&, lake::Lake&)> on_begin = [](const Context& /*context*/, lake::Lake& /*lake*/) {};
  std::function<void(lake::Lake&, const std::exception*)> on_end = [](lake::Lake& /*lake*/,
                                                                      const std::exception* /*failure*/) {};
};

/// A request, resolved against a project and its lake.
struct RunOptions {
  /// Each is by NodeId.
  std::vector<bool> selected;
  std::vector<bool> full_refresh;
  /// Built by the run that this one retries: only their deliveries are left.
  std::vector<bool> deliver_only;
  std::set<std::string> skipped_tests;  ///< dbt's, by name

  bool force = false;
  bool atomic = false;
  /// The first and last window of a backfill, in each model's own time zone.
  std::optional<std::string> from;
  std::optional<std::string> to;
  /// Of a backfill that is retried: windows that were built after this sequence number are done.
  std::optional<std::int64_t> built_after;
  std::optional<Restatement> restatement;
  /// Of a restatement, by NodeId: those that it names. The others that are selected are downstream of them.
  std::vector<bool> restated;
};

}  // namespace hw::run
