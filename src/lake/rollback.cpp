#include "lake/rollback.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/shell.hpp"
#include "lake/snapshot_log.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

const Code kNoSnapshot{
    "HW0440", "the table cannot be put back to that snapshot",
    "`rollback` takes a snapshot that has not expired, in which the table existed. A view has no rows "
    "of its own: roll back the tables that it reads."};

}  // namespace

Restored restore_table(Lake& lake, Journal& journal, const RelationName& name, SnapshotId snapshot) {
  const auto refuse = [&](std::string message) {
    return Failure(kNoSnapshot, std::move(message), {},
                   fmt::format("`headwater snapshots {}` lists those that it has", shell_word(name.str())));
  };
  const SnapshotLog log = read_snapshot_log(lake);
  if (!log.all.contains(snapshot))
    throw refuse(fmt::format("there is no snapshot {}: it has expired, or never was", snapshot));
  auto writes = read_writes(lake, name);
  std::erase_if(writes,
                [&](const WriteRecord& write) { return write.base_snapshot >= snapshot || write.snapshot > snapshot; });
  if (writes.empty()) throw refuse(fmt::format("{} had not been built by snapshot {}", name.str(), snapshot));
  const WriteRecord& then = writes.back();
  if (project::recorded_traits(then.strategy).is_view())
    throw refuse(fmt::format("{} is a view in snapshot {}, and has no rows to put back", name.str(), snapshot));

  const duck::Sql source = lake.table_at(then.name, snapshot);
  const duck::Sql keys = stored_partition_keys(lake, then.name, snapshot);
  WriteRecord write = journal.draft(name, "rollback", now());
  write.strategy = then.strategy;
  write.layout = then.layout;
  write.columns = describe_relation(lake.connection(), source);
  write.founding_columns = then.founding_columns;
  write.fingerprint = then.fingerprint;
  write.versions = then.versions;
  write.inputs = then.inputs;
  write.restored_sequence = then.sequence;
  // Another program may have written it between that write and that snapshot.
  if (log.foreign.upper_bound(then.base_snapshot) != log.foreign.upper_bound(snapshot)) {
    write.fingerprint.options.clear();
    write.versions = {random_id()};
  }
  write.rows_written = write.rows_total =
      copy_table(lake, source, name, write.columns, keys, journal.state().find(name));
  if (project::recorded_traits(write.layout).keeps_history) create_current_view(lake, name);
  journal.add(write);
  return {journal.commit(fmt::format("Roll {} back to snapshot {}", name.str(), snapshot)).value(), *write.rows_total};
}

}  // namespace hw::lake
