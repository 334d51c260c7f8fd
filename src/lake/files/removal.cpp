#include "lake/files/removal.hpp"

#include <set>

#include "base/files.hpp"
#include "lake/files/folder.hpp"
#include "lake/files/listed.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

constexpr std::string_view kRetired = "ducklake_files_scheduled_for_deletion";
/// Above every id that DuckLake gives a file.
constexpr std::int64_t kFirstSpareId = std::int64_t{1} << 60U;

/// DuckLake's cleanup is the one way to delete an object from S3, and it chooses by time alone. So the files are
/// entered in its list with a time before all others.
void delete_objects(Lake& lake, const std::vector<std::string>& paths) {
  std::int64_t id = kFirstSpareId;
  const Sql rows = duck::join_each(paths, [&](const std::string& path) {
    return sql("({}, {}, true, '1970-01-02 00:00:00+00')", id++, Literal{path});
  });
  lake.connection().execute(sql("INSERT INTO {} VALUES {}", lake.metadata(kRetired), rows));
  lake.connection().execute(
      sql("CALL ducklake_cleanup_old_files({}, older_than => TIMESTAMPTZ '1971-01-01 00:00:00+00')",
          Literal{lake.catalog()}));
}

void delete_paths(Lake& lake, const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  if (is_url(lake.data_path())) return delete_objects(lake, paths);
  for (const auto& path : paths) {
    const fs::path file = lake.data_path() + path;
    fs::remove(file);
    std::error_code not_empty;
    if (file_key(path).starts_with(kJobFolderPrefix)) fs::remove(file.parent_path(), not_empty);
  }
}

}  // namespace

std::vector<RetiredFile> retired_files(Lake& lake) {
  const Sql query =
      sql("SELECT data_file_id, path, CAST(path_is_relative AS BOOLEAN), epoch_us(CAST(schedule_start AS TIMESTAMPTZ)) "
          "FROM {}",
          lake.metadata(kRetired));
  std::vector<RetiredFile> files;
  for (const auto& row : lake.plain_connection().query(query).rows) {
    const bool is_inside = row.boolean(2) && ("/" + row.text(1)).find("/../") == std::string::npos;
    files.push_back({row.integer(0), row.text(1), is_inside, Instant(std::chrono::microseconds(row.integer(3)))});
  }
  return files;
}

std::int64_t remove_retired(Lake& lake, const std::vector<RetiredFile>& files) {
  if (files.empty()) return 0;
  const auto listed = listed_files(lake);
  std::set<std::string> in_use;
  for (const auto& file : listed) in_use.insert(file.location);
  std::vector<std::string> paths;
  for (const auto& file : files) {
    if (file.is_inside && !in_use.contains(lake.data_path() + file.path)) paths.push_back(file.path);
  }
  delete_paths(lake, paths);
  lake.connection().execute(sql("DELETE FROM {} WHERE data_file_id IN (SELECT unnest([{}]))", lake.metadata(kRetired),
                                duck::join_each(files, [](const RetiredFile& file) { return duck::to_sql(file.id); })));
  keep_checksums_of(lake, listed);
  return std::ssize(paths);
}

Unlisted unlisted_files(Lake& lake) {
  std::set<std::string> known;
  for (const auto& file : listed_files(lake)) known.insert(file_key(file.location));
  for (const auto& file : retired_files(lake)) known.insert(file_key(file.path));
  return sort_unlisted(DataFolder(lake.connection().database(), lake.data_path()).list(), known, lake.claim());
}

void remove_orphans(Lake& lake, const std::vector<FoundFile>& files) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const auto& file : files) paths.push_back(file.path);
  delete_paths(lake, paths);
}

}  // namespace hw::lake
