#pragma once

#include "lake/journal.hpp"

namespace hw::lake {

struct Restored {
  SnapshotId snapshot = 0;  ///< the new one
  std::int64_t rows = 0;
};

/// Puts a table back as it was at `snapshot`, with its columns, windows and source ledger, and commits that.
/// Throws a Failure where the snapshot has expired or the table did not exist in it.
Restored restore_table(Lake& lake, Journal& journal, const RelationName& name, SnapshotId snapshot);

}  // namespace hw::lake
