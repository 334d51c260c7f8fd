#pragma once

#include "run/jobs/job.hpp"
#include "run/write/model_sql.hpp"

namespace hw::run {

/// Runs a SQL model's script on committed inputs, and keeps its rows for the writer in a database of their own, which
/// spills as a query does.
Extracted compute_model(const JobContext& context, const RunnableSql& script);

}  // namespace hw::run
