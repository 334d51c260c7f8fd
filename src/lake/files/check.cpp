#include "lake/files/check.hpp"

#include <fmt/core.h>

#include <set>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "connect/files/reader.hpp"
#include "lake/bookkeeping.hpp"

namespace hw::lake {
namespace {

const Code kDamagedFile{
    "HW1303", "a file of the lake is missing or damaged",
    "The catalog lists a file that is gone, or is not as it was written. A lake's files never change, so the copy in "
    "any backup that has one is the right one. Without a backup, a table can be built again from its inputs, which "
    "loses the rows that only it kept."};

std::optional<std::string> decoding_problem(duck::Connection& duck, const ListedFile& file) {
  if (file.location.ends_with(".puffin")) return std::nullopt;
  try {
    const std::int64_t rows = duck.integer(
        duck::sql("SELECT count(*), max(hash(COLUMNS(*))) FROM read_parquet({}, hive_partitioning = false)",
                  connect::files::path_list({file.location})));
    if (rows == file.rows) return std::nullopt;
    return fmt::format("has {}, and was written with {}", count_of(rows, "row"), file.rows);
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type == "http") throw;
    return "cannot be decoded: " + failure.error.message.substr(0, failure.error.message.find('\n'));
  }
}

/// Nothing where the bookkeeping is itself among the damaged files.
std::optional<LakeState> state_if_readable(Lake& lake) {
  try {
    return read_state(lake);
  } catch (const duck::QueryFailure&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<DamagedFile> compare_file(DataFolder& folder, const std::string& location, const ListedFile& file,
                                        const Checksums& checksums) {
  const auto size = folder.size_of(location);
  if (!size) return DamagedFile{file, true, "is missing"};
  if (*size != file.bytes)
    return DamagedFile{file, false,
                       fmt::format("has {}, and was written with {}", count_of(*size, "byte"), file.bytes)};
  const auto checksum = checksums.find(file_key(file.location));
  if (checksum == checksums.end() || is_url(location) || hash_file(location).hex() == checksum->second)
    return std::nullopt;
  return DamagedFile{file, false, "has other bytes than it was written with"};
}

Diagnostic describe_damage(const DamagedFile& damaged, bool keeps_rows) {
  const ListedFile& file = damaged.file;
  const std::string table = file.table.str();
  Diagnostic problem = error(kDamagedFile, fmt::format("a file of {} {}: {}", table, damaged.problem, file.location),
                             {}, fmt::format("copy it back from a backup, where it is lake/data/{}", file.path));
  if (!file.is_current) {
    problem.notes.emplace_back(
        "only earlier snapshots need it; without a backup, `headwater vacuum --older-than 0s` expires them all");
  } else if (file.table.schema == kBookkeepingSchema) {
    problem.notes.emplace_back("it holds Headwater's bookkeeping, which cannot be computed again");
  } else if (keeps_rows) {
    problem.notes.push_back(fmt::format(
        "without a backup, `headwater run {} --full-refresh` builds the table again, less the rows that only it kept",
        shell_word(table)));
  } else {
    problem.help += fmt::format(", or build the table again with `headwater run {} --force`", shell_word(table));
  }
  return problem;
}

FileCheck check_files(Lake& lake) {
  DataFolder folder(lake.connection().database(), lake.data_path());
  const Checksums checksums = read_checksums(lake);
  FileCheck check;
  for (const auto& file : listed_files(lake)) {
    throw_if_interrupted();
    ++check.files;
    check.bytes += file.bytes;
    auto damaged = compare_file(folder, file.location, file, checksums);
    if (!damaged && (is_url(file.location) || !checksums.contains(file_key(file.location)))) {
      if (auto problem = decoding_problem(lake.connection(), file)) damaged = {file, false, std::move(*problem)};
    }
    if (damaged) check.damaged.push_back(std::move(*damaged));
  }
  if (check.damaged.empty()) return check;

  // A vacuum may have removed some meanwhile.
  std::set<std::string> still_listed;
  for (const auto& file : listed_files(lake)) still_listed.insert(file.location);
  std::erase_if(check.damaged, [&](const DamagedFile& one) { return !still_listed.contains(one.file.location); });
  const auto state = state_if_readable(lake);
  for (const auto& damaged : check.damaged) {
    const StoredTable* table = state ? state->find(damaged.file.table) : nullptr;
    check.diagnostics.push_back(
        describe_damage(damaged, table == nullptr || !table->last || !table->last->layout.empty()));
  }
  return check;
}

}  // namespace hw::lake
