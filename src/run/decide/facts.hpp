#pragma once

#include <optional>
#include <vector>

#include "lake/windows.hpp"
#include "run/context.hpp"

/// All the I/O that a decision needs.
namespace hw::run {

/// Versions of what a node reads from outside the lake. Each is nothing where it cannot be known.
struct SourceFacts {
  std::optional<Hash> loaded;  ///< of a seed's or a source's data
  std::optional<Hash> files;   ///< of the files that a query reads directly
};

/// Of a table that is partitioned by time.
struct Calendar {
  std::vector<lake::NamedWindow> windows;                 ///< up to the current one
  lake::Window backfill{Instant::min(), Instant::max()};  ///< `--from` and `--to`, in its time zone
};

struct Facts {
  SourceFacts source;
  Calendar calendar;
};

/// Loads no rows. A source that fails aborts any transaction that `connection` has open.
Facts observe(const Context& context, NodeId id, duck::Connection& connection);

/// `SourceFacts::files` alone. The node must be bound.
std::optional<Hash> files_version(const Context& context, NodeId id);

/// Throws a UsageError where no selected table has a window from `--from` to `--to`.
void check_backfill_has_windows(const Context& context, duck::Connection& connection);

/// Throws a UsageError where `--from` or `--to` is no time, or they are in the wrong order.
void check_backfill_range(const RunOptions& options, duck::Connection& connection);

}  // namespace hw::run
