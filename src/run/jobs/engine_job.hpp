#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/jobs/job.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {

/// What a job on another engine needs of the run, which only the writer's thread may read.
struct EngineTask {
  struct Input {
    RelationName name;
    Columns columns;
    const lake::Lake* lake = nullptr;
    lake::SnapshotId snapshot = 0;
  };

  duck::Database empty_inputs;
  RunnableSql script;
  /// Its query with the write's casts and checks, and cut to its window: the very rows to store.
  duck::Sql stored_rows;
  std::vector<Input> inputs;
};

/// Every input must be committed.
EngineTask plan_engine_task(const Context& context, const lake::Lake& lake, NodeId id,
                            const std::optional<lake::Window>& window);

Extracted run_on_engine(const JobContext& context, const EngineTask& task);

}  // namespace hw::run
