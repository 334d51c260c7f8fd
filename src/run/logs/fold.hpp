#pragma once

#include <functional>

#include "connect/change_log/events.hpp"
#include "run/jobs/job.hpp"
#include "run/logs/task.hpp"

namespace hw::run {

struct FoldRequest {
  std::size_t index;  ///< for an Unusable
  const LogSource& source;
  const connect::change_log::LoggedTable& table;
  const connect::change_log::Events& events;
  const Columns& columns;  ///< as stored
  /// The rows before the changes, with those columns and perhaps more.
  duck::Sql base;
  /// Whether those lack the rows that the source keeps out.
  bool may_lack_rows = false;
  /// Turns a query with some of the table's columns as text into one with them as stored.
  std::function<duck::Sql(const duck::Sql& rows, const std::vector<std::size_t>& columns)> parse;
};

/// Queries on temporary tables, which hold until the next fold.
struct Folded {
  duck::Sql touched;        ///< the identities of the rows that changed
  duck::Sql reached;        ///< the rows of `base` that have one of them
  duck::Sql fresh;          ///< what takes their place
  duck::Sql same_identity;  ///< of a row `b` and an identity `t`
};

/// The net effect of one table's changes. It is all done in SQL, so it needs no more memory than DuckDB may take.
/// Throws Unusable where the changes do not fit the rows.
Folded fold_events(duck::Connection& duck, const FoldRequest& request);

}  // namespace hw::run
