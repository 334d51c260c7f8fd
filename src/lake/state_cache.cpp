#include "lake/state_cache.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "base/cache_file.hpp"
#include "project/work_files.hpp"

// Each names every member in a structured binding, so that a new one does not compile until it is here too.
namespace cereal {

template <class Archive>
void serialize(Archive& archive, hw::connect::LoadedFile& value) {
  auto& [path, stamp, checksum] = value;
  archive(path, stamp, checksum);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::Window& value) {
  auto& [start, end] = value;
  archive(start, end);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::Fingerprint& value) {
  auto& [logic, options, inputs] = value;
  archive(logic, options, inputs);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::InputRecord& value) {
  auto& [lake, table, snapshot] = value;
  archive(lake, table, snapshot);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::WriteRecord& value) {
  auto& [sequence, name, table_id, operation, strategy, layout, run_id, commit_id, snapshot, base_snapshot, written_at,
         columns, founding_columns, rows_written, rows_total, window, fingerprint, versions, inputs, renamed_from,
         restored_sequence] = value;
  auto& [rows_version, column_versions] = versions;
  archive(sequence, name, table_id, operation, strategy, layout, run_id, commit_id, snapshot, base_snapshot, written_at,
          columns, founding_columns, rows_written, rows_total, window, fingerprint, rows_version, column_versions,
          inputs, renamed_from, restored_sequence);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::WindowRecord& value) {
  auto& [window, sequence, changed, at, error, fingerprint] = value;
  archive(window, sequence, changed, at, error, fingerprint);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::LateWindow& value) {
  auto& [window, cause, input, sequence] = value;
  archive(window, cause, input, sequence);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::WindowCheck& value) {
  auto& [sequence, snapshot, inputs, late] = value;
  archive(sequence, snapshot, inputs, late);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::StoredTable& value) {
  auto& [name, is_view, columns, last, source, changed_outside, may_have_row] = value;
  auto& [files, state] = source;
  archive(name, is_view, columns, last, files, state, changed_outside);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::Erasure& value) {
  auto& [table_id, table, column, salt, digests] = value;
  archive(table_id, table, column, salt, digests);
}

template <class Archive>
void serialize(Archive& archive, hw::lake::LakeState& value) {
  auto& [snapshot, last_sequence, tables, windows, window_checks, passed_tests, erasures] = value;
  archive(snapshot, last_sequence, tables, windows, window_checks, passed_tests, erasures);
}

}  // namespace cereal

namespace hw::lake {
namespace {

/// Any program's commit adds a snapshot, and expiry takes some away. Their times tell a catalog that was restored and
/// written again from the one that it replaced.
Hash version_of(Lake& lake) {
  const duck::Sql query = duck::sql("SELECT CAST(sum(hash(snapshot_id, snapshot_time)) AS VARCHAR) FROM {}",
                                    lake.metadata("ducklake_snapshot"));
  return Hasher().add(lake.id()).add(lake.plain_connection().query(query).rows.at(0).text(0)).finish();
}

}  // namespace

StateCache::StateCache(Lake& lake, std::filesystem::path file) : file_(std::move(file)), version_(version_of(lake)) {
  CacheFile{file_, version_}.load([&](std::istream& stream) {
    cereal::BinaryInputArchive archive(stream);
    archive(state_.emplace());
  });
}

LakeState StateCache::take(Lake& lake) && {
  if (state_ && version_of(lake) == version_) return std::move(*state_);
  LakeState state = read_stored_state(lake);
  if (state_ || !lake.has_bookkeeping() || version_of(lake) != version_) return state;
  CacheFile{file_, version_}.save([&](std::ostream& stream) {
    cereal::BinaryOutputArchive archive(stream);
    archive(state);
  });
  return state;
}

std::filesystem::path state_cache_file(const project::Project& project) {
  return project.work_directory() / "state" / project::target_file_name(project.settings.target.name);
}

}  // namespace hw::lake
