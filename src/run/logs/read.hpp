#pragma once

#include <variant>

#include "lake/since.hpp"
#include "run/jobs/job.hpp"

namespace hw::run {

struct LogTask;

/// What the log did to one table, in files of the job's folder.
struct LoggedRows {
  /// A query gives all of its rows, as they are stored.
  std::variant<lake::Unchanged, lake::Edit, duck::Sql> rows;
  std::string mark;  ///< of the table afterwards
  std::string reason;
  std::shared_ptr<void> keep_alive;
};

struct LogBatch {
  std::map<project::NodeId, LoggedRows> tables;
  std::uint64_t end = 0;
};

/// Brings all of the task's tables to one position in the log, after every commit so far. It copies those that the log
/// cannot bring there. The slot keeps what was read, until `release_log`.
LogBatch read_log(const JobContext& job, const LogTask& task);

}  // namespace hw::run
