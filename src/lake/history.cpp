#include "lake/history.hpp"

#include <algorithm>
#include <ranges>

#include "lake/bookkeeping.hpp"
#include "lake/snapshot_log.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::sql;

duck::Sql is_named(const RelationName& name) {
  return sql("lower(schema_name) = lower({}) AND lower(table_name) = lower({})", Literal{name.schema},
             Literal{name.table});
}

}  // namespace

std::vector<WriteRecord> read_writes(Lake& lake, const RelationName& name) {
  auto writes = select_writes(lake, sql("WHERE table_id = (SELECT arg_max(table_id, sequence) FROM {} WHERE {})",
                                        lake.bookkeeping("writes"), is_named(name)));
  read_snapshot_log(lake).place(writes);
  return writes;
}

std::map<std::string, std::vector<WriteRecord>> read_all_writes(Lake& lake) {
  std::map<std::string, std::vector<WriteRecord>> by_id;
  for (auto& write : select_writes(lake, {})) by_id[write.table_id].push_back(std::move(write));
  const SnapshotLog log = read_snapshot_log(lake);
  std::map<std::string, std::vector<WriteRecord>> by_name;
  for (auto& [id, writes] : by_id) {
    if (writes.back().operation == "drop") continue;
    log.place(writes);
    auto& known = by_name[writes.back().name.key()];
    if (known.empty() || known.back().sequence < writes.back().sequence) known = std::move(writes);
  }
  return by_name;
}

std::vector<WriteRecord> writes_in_effect(const std::vector<WriteRecord>& writes) {
  std::vector<WriteRecord> effective;
  std::int64_t limit = INT64_MAX;
  for (const auto& write : std::views::reverse(writes)) {
    if (write.sequence > limit) continue;
    if (write.restored_sequence) {
      limit = *write.restored_sequence;
      continue;
    }
    effective.push_back(write);
    if (write.operation == "replace") break;
  }
  std::ranges::reverse(effective);
  return effective;
}

std::vector<SchemaVersion> schema_versions(const std::vector<WriteRecord>& writes) {
  std::vector<SchemaVersion> versions;
  for (const auto& write : writes) {
    if (write.operation == "drop") continue;
    if (versions.empty() || !same_shape(versions.back().columns, write.columns)) versions.emplace_back();
    versions.back() = {static_cast<int>(versions.size()), write.snapshot, write.run_id, write.written_at,
                       write.columns};
  }
  std::ranges::reverse(versions);
  return versions;
}

std::vector<ResultRecord> read_results(Lake& lake, const RelationName& name, int limit) {
  return select_results(lake, sql("WHERE {} ORDER BY base_snapshot DESC LIMIT {}", is_named(name), limit));
}

std::vector<ResultRecord> read_latest_results(Lake& lake) {
  return select_results(lake, sql("QUALIFY row_number() OVER (PARTITION BY lower(schema_name), lower(table_name) ORDER "
                                  "BY base_snapshot DESC) = 1"));
}

}  // namespace hw::lake
