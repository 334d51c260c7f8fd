#include "lake/files/identity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/files/listed.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::sql;

const Code kNoCatalog{
    "HW1301", "the data folder holds a lake's files, and the catalog is missing",
    "Only the catalog says which files make up which table, so a new one would start an empty lake on top of the old "
    "data. Either the catalog was lost or `catalog:` has changed, or the folder is another target's. Put the catalog "
    "back, or use `headwater restore`. To start afresh, move the data folder away, or give `data:` a new one."};

const Code kOtherFolder{
    "HW1302", "the data folder is not the one that holds the lake's files",
    "The catalog lists files that are not where `data:` points, so the setting has changed, the folder was moved "
    "without it, or a disk is not mounted. Changing `data:` moves no file. Set it back, or move the whole folder to "
    "the new place. Nothing was read or written."};

constexpr std::string_view kRewindKey = "headwater_rewound_at";
constexpr std::size_t kFilesToTry = 8;

std::optional<std::string> catalog_value(const Lake& lake, duck::Connection& duck, std::string_view key) {
  const auto found =
      duck.query(sql("SELECT max(value) FROM {} WHERE key = {}", lake.metadata("ducklake_metadata"), Literal{key}));
  return found.rows.at(0).values[0];
}

bool has_lake_files(const std::vector<FoundFile>& found) {
  return std::ranges::any_of(found, [](const FoundFile& file) { return has_lake_layout(file.path); });
}

Failure missing_catalog(const DataFolder& folder, const std::string& state, const Span& span) {
  return {kNoCatalog, fmt::format("{} holds a lake's files, but {}", folder.root(), state), span,
          "put the catalog back, or use `headwater restore DIR`; for a new lake, give `data:` a folder of its own, or "
          "move this one away"};
}

/// Whether the commit that the folder last saw is one that the catalog never had.
bool is_rewound(Lake& lake, const nlohmann::json& mark) {
  const SnapshotId seen = mark.value("snapshot", SnapshotId{0});
  if (seen > lake.current_snapshot()) return true;
  const std::string commit = mark.value("commit", "");
  const auto own = lake.plain_connection().query(
      sql("SELECT commit_extra_info FROM {} WHERE snapshot_id = {}", lake.metadata("ducklake_snapshot_changes"), seen));
  return !commit.empty() && !own.rows.empty() && commit_id_in(own.rows[0].text(0)) != commit;
}

}  // namespace

std::string read_lake_id(Lake& lake) {
  return lake.plain_connection()
      .query(sql("SELECT CAST(arg_min(schema_uuid, schema_id) AS VARCHAR) FROM {}", lake.metadata("ducklake_schema")))
      .rows.at(0)
      .text(0);
}

void refuse_used_folder(DataFolder& folder, const std::string& catalog, const Span& span) {
  if (has_lake_files(folder.list())) throw missing_catalog(folder, "there is no catalog " + catalog, span);
}

std::optional<std::string> check_data_folder(Lake& lake, const Span& span) {
  DataFolder folder(lake.plain_connection().database(), lake.data_path());
  if (auto mark = folder.read(mark_path(lake.id()))) return mark;
  auto files = listed_files(lake);
  if (files.empty()) {
    const auto found = folder.list();
    if (has_lake_files(found) && !marking_lakes(found).empty())
      throw missing_catalog(folder, "the catalog is empty, and not theirs", span);
    return std::nullopt;
  }
  std::erase_if(files, [](const ListedFile& file) { return file.is_listed_in_full || !file.is_current; });
  files.resize(std::min(files.size(), kFilesToTry));
  const auto is_there = [&](const ListedFile& file) { return folder.size_of(file.location).has_value(); };
  if (files.empty() || std::ranges::any_of(files, is_there)) return std::nullopt;
  const std::string first = catalog_value(lake, lake.plain_connection(), "data_path").value_or("");
  Diagnostic problem = error(kOtherFolder, fmt::format("the lake's files are not in {}", folder.root()), span,
                             "point `data:` at the folder that has them, or move all that it holds here");
  if (first != folder.root()) problem.notes.push_back("the lake was created with its files in " + first);
  problem.notes.emplace_back("if they are lost, `headwater verify --files` lists them, with the repairs");
  throw Failure(std::move(problem));
}

Claim claim_data_folder(Lake& lake, const std::optional<std::string>& mark) {
  DataFolder folder(lake.plain_connection().database(), lake.data_path());
  auto fields = nlohmann::json::parse(mark.value_or(""), nullptr, false);
  const bool is_marked = fields.is_object();
  Claim claim{lake.id(), system_time()};
  if (is_marked && is_rewound(lake, fields)) {
    // The newer catalog may come back, so the files that only it lists are not this one's to remove.
    record_rewind(lake);
  } else if (is_marked) {
    claim.since = Instant(std::chrono::microseconds(fields.value("since", claim.since.time_since_epoch().count())));
    if (fields.value("path", "") == folder.root()) return claim;
  } else if (!has_lake_files(folder.list())) {
    claim.since = {};
  }
  relocate_job_files(lake);
  write_mark(folder, claim, lake.current_snapshot(), "");
  folder.flush(mark_path(claim.lake_id));
  return claim;
}

void write_mark(DataFolder& folder, const Claim& claim, SnapshotId snapshot, const std::string& commit_id) {
  const nlohmann::json mark{{"format", 1},           {"lake", claim.lake_id},
                            {"path", folder.root()}, {"since", claim.since.time_since_epoch().count()},
                            {"snapshot", snapshot},  {"commit", commit_id}};
  folder.write(mark_path(claim.lake_id), mark.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

void record_rewind(Lake& lake) {
  lake.plain_connection().execute(sql("INSERT INTO {} (key, value) VALUES ({}, {})", lake.metadata("ducklake_metadata"),
                                      Literal{kRewindKey},
                                      Literal{std::to_string(system_time().time_since_epoch().count())}));
}

std::optional<Instant> last_rewind(const Lake& lake, duck::Connection& duck) {
  const auto microseconds = parse_integer(catalog_value(lake, duck, kRewindKey).value_or(""));
  return microseconds ? std::optional(Instant(std::chrono::microseconds(*microseconds))) : std::nullopt;
}

}  // namespace hw::lake
