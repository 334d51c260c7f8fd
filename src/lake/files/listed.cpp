#include "lake/files/listed.hpp"

#include "base/files.hpp"
#include "lake/files/folder.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

constexpr std::string_view kChecksums = "headwater_checksums";

void list_at(Lake& lake, const ListedFile& file, const std::string& path, bool is_relative) {
  lake.connection().execute(sql("UPDATE {} SET path = {}, path_is_relative = {} WHERE {} = {}",
                                lake.metadata(file.holds_deletions ? "ducklake_delete_file" : "ducklake_data_file"),
                                Literal{path}, is_relative,
                                file.holds_deletions ? sql("delete_file_id") : sql("data_file_id"), file.id));
}

/// Where a job's file is now, if the full path that it was listed by is out of date.
std::optional<std::string> find_job_file(DataFolder& folder, const ListedFile& file) {
  const std::string key = file_key(file.location);
  std::vector<std::string> places{file.path, key};
  // Under the name that its table had when it was written.
  const fs::path written = file.location.substr(0, file.location.size() - key.size() - 1);
  places.push_back((written.parent_path().filename() / written.filename() / key).string());
  for (const auto& path : places) {
    if (folder.size_of(folder.root() + path) == file.bytes) return path;
  }
  return std::nullopt;
}

}  // namespace

std::vector<ListedFile> listed_files(Lake& lake) {
  const Sql query = sql(
      "SELECT id, holds_deletions, schema_name, table_name, "
      "CASE WHEN CAST(t.path_is_relative AS BOOLEAN) THEN concat(s.path, t.path) ELSE concat(t.path) END, f.path, "
      "CAST(f.path_is_relative AS BOOLEAN), file_size_bytes, count, f.end_snapshot IS NULL AND t.end_snapshot IS NULL "
      "FROM (SELECT data_file_id AS id, false AS holds_deletions, record_count AS count, {4} FROM {0} UNION ALL "
      "SELECT delete_file_id, true, delete_count, {4} FROM {1}) f "
      "JOIN (FROM {2} QUALIFY row_number() OVER (PARTITION BY table_id ORDER BY begin_snapshot DESC) = 1) t "
      "USING (table_id) JOIN {3} s USING (schema_id) ORDER BY id DESC",
      lake.metadata("ducklake_data_file"), lake.metadata("ducklake_delete_file"), lake.metadata("ducklake_table"),
      lake.metadata("ducklake_schema"), sql("table_id, path, path_is_relative, file_size_bytes, end_snapshot"));
  std::vector<ListedFile> files;
  for (const auto& row : lake.connection().query(query).rows) {
    const std::string& folder = row.text(4);
    const bool is_relative = row.boolean(6);
    const std::string path = folder + (is_relative ? row.text(5) : file_key(row.text(5)));
    const bool is_elsewhere = folder.starts_with('/') || is_url(folder);
    files.push_back({.id = row.integer(0),
                     .holds_deletions = row.boolean(1),
                     .table = {row.text(2), row.text(3)},
                     .table_folder = folder,
                     .location = is_relative ? (is_elsewhere ? "" : lake.data_path()) + path : row.text(5),
                     .path = path,
                     .is_listed_in_full = !is_relative,
                     .bytes = row.integer(7),
                     .rows = row.integer(8),
                     .is_current = row.boolean(9)});
  }
  return files;
}

void list_as_relative(Lake& lake, const ListedFile& file) {
  list_at(lake, file, file.path.substr(file.table_folder.size()), true);
}

void relocate_job_files(Lake& lake) {
  if (lake.connection().integer(sql("SELECT count(*) FROM {} WHERE NOT CAST(path_is_relative AS BOOLEAN)",
                                    lake.metadata("ducklake_data_file"))) == 0) {
    return;
  }
  DataFolder folder(lake.connection().database(), lake.data_path());
  for (const auto& file : listed_files(lake)) {
    if (!file.is_listed_in_full || !file_key(file.location).starts_with(kJobFolderPrefix)) continue;
    if (folder.is_remote() && file.location.starts_with(folder.root())) continue;
    const auto found = find_job_file(folder, file);
    if (!found) continue;
    const fs::path from = folder.root() + *found;
    const fs::path to = folder.root() + file.path;
    std::error_code problem;
    if (from != to && !folder.is_remote()) {
      fs::create_directories(to.parent_path(), problem);
      fs::create_hard_link(from, to, problem);
    }
    if (from != to && (folder.is_remote() || problem)) {
      list_at(lake, file, from, false);
      continue;
    }
    folder.flush(file.path);
    list_as_relative(lake, file);
    if (from != to && fs::remove(from, problem)) fs::remove(from.parent_path(), problem);
  }
}

Checksums read_checksums(Lake& lake) {
  Checksums checksums;
  try {
    for (const auto& row : lake.connection().query(sql("FROM {}", lake.metadata(kChecksums))).rows) {
      checksums.emplace(row.text(0), row.text(1));
    }
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type != "catalog") throw;
  }
  return checksums;
}

void record_checksums(Lake& lake, const Checksums& checksums) {
  if (checksums.empty()) return;
  const Sql rows = duck::join_each(
      checksums, [](const auto& file) { return sql("({}, {})", Literal{file.first}, Literal{file.second}); });
  lake.connection().execute(
      sql("CREATE TABLE IF NOT EXISTS {0} (file VARCHAR, xxh3 VARCHAR); INSERT INTO {0} VALUES {1}",
          lake.metadata(kChecksums), rows));
}

void keep_checksums_of(Lake& lake, const std::vector<ListedFile>& files) {
  Checksums stale = read_checksums(lake);
  for (const auto& file : files) stale.erase(file_key(file.location));
  if (stale.empty()) return;
  std::string keys;
  for (const auto& [key, checksum] : stale) keys += key + "\n";
  lake.connection().execute(sql("DELETE FROM {} WHERE file IN (SELECT unnest(string_split({}, chr(10))))",
                                lake.metadata(kChecksums), Literal{keys}));
}

}  // namespace hw::lake
