#pragma once

#include "lake/difference.hpp"
#include "lake/since.hpp"
#include "run/jobs/job.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {

/// The rows that differ, in files of the job's folder.
struct ComputedSlice {
  lake::Edit edit;
  lake::SnapshotId snapshot = 0;  ///< at which the inputs were read
  std::shared_ptr<void> keep_alive;
};

/// The slice, or why the table is computed in full after all.
using Sliced = std::variant<ComputedSlice, lake::Untold>;

/// The slices that this run has written.
using WrittenSlices = std::map<NodeId, std::shared_ptr<const Sliced>>;

/// What a job needs to compute a slice, copied from the writer's state.
struct SliceTask {
  lake::StoredTable table;
  RunnableSql script;  ///< as it is written
  bool has_large_input = false;
  std::map<RelationName, lake::KnownEdit> edits;
};

/// `written` must outlive the job.
SliceTask plan_slice(const Context& context, NodeId id, const WrittenSlices& written, duck::Connection& connection);

/// Everything that the model reads must be committed.
Sliced compute_slice(const JobContext& job, const SliceTask& task);

}  // namespace hw::run
