#pragma once

#include "lake/difference.hpp"
#include "run/jobs/job.hpp"

namespace hw::run {

/// Puts rows of the lake's types in a file of the job's folder, and gives a query that any connection can read it by.
duck::Sql stage_rows(const JobContext& job, const duck::Sql& rows, const Columns& columns);
lake::Edit stage_edit(const JobContext& job, const lake::Edit& edit, const Columns& columns);

}  // namespace hw::run
