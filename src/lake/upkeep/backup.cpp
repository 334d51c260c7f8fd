#include "lake/upkeep/backup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "lake/files/check.hpp"
#include "lake/files/identity.hpp"
#include "lake/upkeep/catalog_copy.hpp"

namespace hw::lake {
namespace {

const Code kBackupFolder{
    "HW1304", "the folder cannot take a backup",
    "`backup` writes into a folder that is absent or empty, outside the lake's own, and never over "
    "a complete backup. It goes on with one of the same lake that was cut short."};

const Code kBadBackup{
    "HW1305", "the folder is not a whole backup",
    "`restore` takes a folder that `backup` finished, and checks each file in it before it writes the "
    "catalog. The target is as empty as it was."};

const Code kNotEmpty{"HW1306", "the target is not empty",
                     "`restore` never overwrites a lake. It fills a target that has no catalog, and whose data folder "
                     "holds no other lake's files."};

constexpr int kBackupFormat = 1;
constexpr const char* kManifest = "backup.json";

project::Project lake_in(const fs::path& folder, const project::Project& project) {
  return {folder, {.timezone = project.settings.timezone}};
}

/// Not an object where there is none.
nlohmann::json read_manifest(const fs::path& folder) {
  return nlohmann::json::parse(fs::is_regular_file(folder / kManifest) ? read_file(folder / kManifest) : "", nullptr,
                               false);
}

void write_manifest(const fs::path& folder, const std::string& lake_id, const std::optional<CopiedLake>& done) {
  nlohmann::json manifest{{"format", kBackupFormat}, {"lake", lake_id}, {"complete", done.has_value()}};
  if (done)
    manifest.update({{"snapshot", done->snapshot}, {"files", done->files}, {"taken_at", format_instant(now())}});
  write_file(folder / kManifest, manifest.dump(2) + "\n");
  flush_path(folder / kManifest);
  flush_path(folder);
}

void refuse_backup_folder(const fs::path& folder, const Lake& lake) {
  const auto refuse = [&](std::string_view why) {
    return Failure(kBackupFolder, fmt::format("{} {}", folder.string(), why), {}, "name a new folder");
  };
  const std::string data = (fs::weakly_canonical(lake.data_path()) / "").string();
  if (!is_url(lake.data_path()) && (fs::weakly_canonical(folder) / "").string().starts_with(data))
    throw refuse("is inside the lake's data folder");
  if (!fs::exists(folder)) return;
  if (!fs::is_directory(folder)) throw refuse("is a file");
  // A backup that is killed at once leaves only a draft of its manifest.
  const auto is_draft = [](const fs::directory_entry& entry) { return entry.path().stem() == kManifest; };
  if (std::ranges::all_of(fs::directory_iterator(folder), is_draft)) return;
  const auto manifest = read_manifest(folder);
  if (!manifest.is_object() || manifest.value("lake", "") != lake.id()) throw refuse("is not empty");
  if (manifest.value("complete", true)) throw refuse("holds a backup already");
}

/// Copies a file, unless a whole copy is there. Gives what is wrong with the original, if anything.
std::optional<DamagedFile> copy_whole(DataFolder& to, const std::string& location, const ListedFile& file,
                                      const Checksums& checksums) {
  const std::string copy = to.root() + file.path;
  if (!compare_file(to, copy, file, checksums)) return std::nullopt;
  if (auto damaged = compare_file(to, location, file, to.is_remote() ? checksums : Checksums())) return damaged;
  try {
    to.copy_in(location, file.path);
  } catch (const Failure&) {
    throw_if_interrupted();
    if (to.size_of(location)) throw;
  }
  return compare_file(to, copy, file, checksums);
}

CopiedLake measure(Lake& lake, const std::vector<ListedFile>& files) {
  CopiedLake copied{
      lake.connection().integer(duck::sql("SELECT max(snapshot_id) FROM {}", lake.metadata("ducklake_snapshot"))),
      std::ssize(files)};
  for (const auto& file : files) copied.bytes += file.bytes;
  return copied;
}

/// One try at a backup. A vacuum may remove a file between the copy of the catalog and its own. The next try then
/// copies a catalog that no longer lists it, and only the files that it lacks. `missed` are those of the try before.
std::optional<CopiedLake> try_backup(const project::Project& project, const fs::path& folder,
                                     std::set<std::string>& missed) {
  const auto copy =
      Lake::open(lake_in(folder, project), {.access = Access::Write, .wait = Duration(), .catalog_only = true});
  const auto source = copy->attach_beside(project);
  if (!source) throw Failure(kBadBackup, "the lake was removed during its backup");
  try {
    copy_catalog(*source, *copy, copy->connection().database());
  } catch (const duck::QueryFailure& failure) {
    // A run has added a table to the catalog since it was attached.
    if (failure.error.type != "catalog" || !missed.insert(failure.error.message).second) throw;
    return std::nullopt;
  }
  DataFolder data(copy->connection().database(), copy->data_path());
  const auto files = listed_files(*copy);
  const Checksums checksums = read_checksums(*copy);
  std::set<std::string> wanted;
  std::set<std::string> missing;
  for (ListedFile file : files) {
    if (!file.is_listed_in_full) file.location = source->data_path() + file.path;
    wanted.insert(file.path);
    if (const auto damaged = copy_whole(data, file.location, file, checksums)) {
      if (!damaged->is_missing || missed.contains(file.location)) {
        Diagnostic problem = describe_damage(*damaged, true);
        problem.notes = {"the backup is not complete; `headwater verify --files` checks the whole lake"};
        throw Failure(std::move(problem));
      }
      missing.insert(file.location);
    } else if (file.is_listed_in_full) {
      list_as_relative(*copy, file);
    }
  }
  missed = std::move(missing);
  if (!missed.empty()) return std::nullopt;
  for (const auto& found : data.list()) {
    if (!wanted.contains(found.path)) fs::remove(data.root() + found.path);
  }
  return measure(*copy, files);
}

void refuse_incomplete(const fs::path& folder) {
  const auto manifest = read_manifest(folder);
  const auto refuse = [&](std::string_view why, std::string help) {
    return Failure(kBadBackup, fmt::format("{} {}", folder.string(), why), {}, std::move(help));
  };
  if (!manifest.is_object()) throw refuse("is not a backup", "name a folder that `headwater backup` wrote");
  if (manifest.value("format", 0) > kBackupFormat)
    throw refuse("was written by a newer Headwater", "upgrade Headwater");
  if (!manifest.value("complete", false))
    throw refuse("is a backup that was cut short", "use an earlier one, or finish it with `headwater backup`");
  if (!fs::exists(folder / "lake/catalog.sqlite")) throw refuse("has lost lake/catalog.sqlite", "use another backup");
}

/// The folder may hold this lake's own files, as when only the catalog was lost.
void refuse_occupied(Lake& target, DataFolder& data, const std::string& lake_id, const std::vector<ListedFile>& files) {
  if (const SnapshotId snapshot = target.current_snapshot(); snapshot > 0) {
    throw Failure(kNotEmpty, fmt::format("the target has a lake already, at snapshot {}", snapshot), {},
                  "restore into another target, or first move this one's catalog away");
  }
  const auto found = data.list();
  if (marking_lakes(found).contains(lake_id)) return;
  std::set<std::string> own;
  for (const auto& file : files) own.insert(file.path);
  if (std::ranges::any_of(found, [&](const FoundFile& file) { return own.contains(file.path); }) ||
      std::ranges::none_of(found, [](const FoundFile& file) { return has_lake_layout(file.path); })) {
    return;
  }
  throw Failure(kNotEmpty, fmt::format("{} holds the files of another lake", data.root()), {},
                "give the target a `data:` folder of its own");
}

}  // namespace

CopiedLake back_up(const project::Project& project, std::unique_ptr<Lake> lake, const fs::path& folder) {
  refuse_backup_folder(folder, *lake);
  const std::string lake_id = lake->id();
  lake.reset();
  write_manifest(folder, lake_id, std::nullopt);
  std::set<std::string> missed;
  std::optional<CopiedLake> copied;
  while (!copied) copied = try_backup(project, folder, missed);
  flush_path(folder / "lake/catalog.sqlite");
  flush_path(folder / "lake");
  fs::remove(folder / "lake/catalog.sqlite.lock");
  fs::remove_all(lake_in(folder, project).work_directory());
  write_manifest(folder, lake_id, copied);
  return *copied;
}

CopiedLake restore_backup(const project::Project& project, const fs::path& folder, OpenOptions options) {
  refuse_incomplete(folder);
  options.catalog_only = true;
  const auto target = Lake::open(project, options);
  const auto backup = target->attach_beside(lake_in(folder, project));
  if (!backup) throw Failure(kBadBackup, fmt::format("the catalog in {} is empty", folder.string()));
  DataFolder data(target->connection().database(), target->data_path());
  const auto files = listed_files(*backup);
  refuse_occupied(*target, data, backup->id(), files);
  const CopiedLake copied = measure(*backup, files);

  // A snapshot beyond any, so that the catalog counts as an older one from the moment that it is there.
  write_mark(data, {backup->id(), system_time()}, INT64_MAX, "");
  data.flush(mark_path(backup->id()));
  const Checksums checksums = read_checksums(*backup);
  for (const auto& file : files) {
    if (const auto damaged = copy_whole(data, file.location, file, checksums)) {
      throw Failure(kBadBackup, fmt::format("a file of {} {}: {}", file.table.str(), damaged->problem, file.location),
                    {}, "copy it from another backup, which has it under the same name, and restore again");
    }
  }
  copy_catalog(*backup, *target, target->connection().database());
  return copied;
}

}  // namespace hw::lake
