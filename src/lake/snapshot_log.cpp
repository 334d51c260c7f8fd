#include "lake/snapshot_log.hpp"

#include "lake/bookkeeping.hpp"

namespace hw::lake {

void SnapshotLog::place(std::vector<WriteRecord>& writes) const {
  for (std::size_t i = 0; i < writes.size(); ++i) {
    if (const auto own = by_commit_id.find(writes[i].commit_id); own != by_commit_id.end()) {
      writes[i].snapshot = own->second;
      continue;
    }
    // Its own has expired. A later one shows the same rows, up to the next write.
    const auto later = all.upper_bound(writes[i].base_snapshot);
    if (later != all.end() && (i + 1 == writes.size() || *later <= writes[i + 1].base_snapshot))
      writes[i].snapshot = *later;
  }
}

SnapshotLog read_snapshot_log(Lake& lake) {
  SnapshotLog log;
  const auto snapshots =
      lake.connection().query(duck::sql("SELECT snapshot_id, commit_extra_info, CASE WHEN author IS DISTINCT FROM "
                                        "'headwater' THEN changes_made END FROM {} WHERE snapshot_id <= {}",
                                        lake.metadata("ducklake_snapshot_changes"), lake.current_snapshot()));
  for (const auto& row : snapshots.rows) {
    log.all.insert(row.integer(0));
    if (const auto id = commit_id_in(row.text(1))) {
      log.by_commit_id[*id] = row.integer(0);
    } else {
      log.foreign[row.integer(0)] = row.text(2);
    }
  }
  return log;
}

}  // namespace hw::lake
