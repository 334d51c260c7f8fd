#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lake/windows.hpp"
#include "lake/write.hpp"
#include "run/decide/staleness.hpp"
#include "run/follow/slicing.hpp"
#include "run/jobs/job.hpp"
#include "run/logs/read.hpp"
#include "run/results.hpp"
#include "run/write/admission.hpp"

namespace hw::run {

struct RunnableSql;

/// Work on one node inside the open transaction. It can be done again after a rollback.
struct Step {
  NodeId node = 0;
  /// False where the table is up to date, and only its tests or its sinks are not.
  bool writes = true;
  std::vector<lake::NamedWindow> windows;
  /// The rows, where a job made them.
  std::shared_ptr<const Extracted> extracted;
  SourceFacts source;
  /// Of an incremental table.
  std::shared_ptr<const Sliced> sliced;
  /// Of a table that follows a log. Its tests and its sinks are left to a later step, which has `rows_before`.
  std::shared_ptr<const LoggedRows> logged;
  std::optional<std::int64_t> rows_before;
};

struct StepResult {
  std::optional<std::int64_t> rows;
  std::vector<lake::TestResult> tests;
  /// With an error among them, the transaction must be rolled back.
  Diagnostics diagnostics;
  double seconds = 0;
  std::optional<Maintenance> maintenance;
};

/// Writes a node, tests it, and records both.
class NodeWriter {
 public:
  NodeWriter(Context& context, lake::Lake& lake) : context_(context), lake_(lake) {}

  /// Throws only when interrupted.
  StepResult apply(const Step& step);

  /// Whether any of the tests that gate a node has not passed on what is there now.
  [[nodiscard]] bool has_tests_to_run(NodeId id);

  /// Runs a test unless it has passed on the same data, and adds its outcome.
  void test(const analysis::Test& test, StepResult& result, std::optional<std::int64_t> rows_before = std::nullopt);

  /// Throws a Failure where an input is not built, or is too far out of date.
  void check_inputs(NodeId id);

  /// The columns of a query that makes them from its data.
  Columns discover_columns(NodeId id);

 private:
  using WriteRows = std::function<lake::WriteOutcome(const lake::Query&)>;

  const std::vector<const analysis::Test*>& gates_of(NodeId id);
  void use_timezone(const std::string& timezone);
  void rename(NodeId id);
  void write(const Step& step, StepResult& result);
  void write_windows(const Step& step, const project::strategy::Windowed& windowed, const Assessment& assessment,
                     StepResult& result);
  [[nodiscard]] lake::Destination destination(NodeId id) const;
  [[nodiscard]] lake::Query query_of(NodeId id, const RunnableSql& script) const;
  /// A job's files, where they can be taken over as they are.
  lake::Content content_of(const Step& step, const lake::Query& query);
  /// A job's or a seed's rows, in the stored types. Nothing for a query of the writer's. `seed` must outlive them.
  std::optional<duck::Sql> loaded_rows(const Step& step, std::optional<connect::Scan>& seed);
  /// Calls `write` with all of the node's rows: a job's, a seed's or its own query's.
  lake::WriteOutcome with_rows(const Step& step, const WriteRows& write);
  lake::WriteOutcome write_view(NodeId id, const Assessment& assessment);
  void write_incremental(const Step& step, const Assessment& assessment, StepResult& result);
  void write_logged(const Step& step, Assessment assessment, StepResult& result);
  lake::WriteOutcome restate(const Step& step, StepResult& result);
  lake::WriteOutcome write_manual(NodeId id);
  /// Runs the hooks that follow a write, and records it.
  void record(const Step& step, const Assessment& assessment, const lake::WriteOutcome& written,
              const std::optional<lake::Window>& window, StepResult& result);

  Context& context_;
  lake::Lake& lake_;
  UnusedFiles unused_files_;
  std::string timezone_;
  std::shared_ptr<const analysis::Analysis> indexed_;
  std::vector<std::vector<const analysis::Test*>> gates_;  ///< by NodeId, into `indexed_`
};

}  // namespace hw::run
