#include "lake/lake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/extensions.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/files/flush.hpp"
#include "lake/files/identity.hpp"
#include "lake/files/keeper.hpp"
#include "lake/location.hpp"
#include "lake/state_cache.hpp"
#include "lake/statistics.hpp"
#include "lake/writer_lock.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kUnreachable{"HW0403", "the lake cannot be opened",
                        "The target's catalog or its storage did not answer, or refused. The message is theirs."};

const Code kNewerFormat{
    "HW0404", "the lake has a format that this Headwater does not know",
    "DuckLake's catalog has a format version, and so has the bookkeeping in the `_headwater` schema. A Headwater that "
    "does not know both neither reads nor writes the lake."};

fs::path spill_directory(const project::Project& project) {
  const auto& temp = project.settings.resources.temp;
  return temp ? project.root / project::expand_environment(*temp) : project.work_directory();
}

std::vector<std::string> extensions_for(const project::Project& project, Access access) {
  auto names = access == Access::Write ? connect::likely_extensions(project.settings) : std::vector<std::string>();
  const std::string own = std::holds_alternative<fs::path>(catalog_of(project)) ? "sqlite_scanner" : "postgres_scanner";
  if (!contains_name(names, own)) names.push_back(own);
  names.emplace_back("ducklake");
  return names;
}

/// More rows than this make a file at once.
constexpr int kInlinedBookkeepingRows = 200;

/// Unless this is set, each scan of a SQLite file opens it anew, so one query can see several states of a catalog.
/// DuckLake's own connections follow the global setting, and those that may read a source keep their parallel scans.
Sql consistent_catalog_reads() { return sql("SET GLOBAL sqlite_disable_multithreaded_scans = true"); }
Sql parallel_source_reads() { return sql("SET SESSION sqlite_disable_multithreaded_scans = false"); }

Sql attach_statement(const Catalog& catalog, const std::string& alias, const std::string& data_path,
                     const OpenOptions& open, std::optional<SnapshotId> snapshot, bool create) {
  const auto* file = std::get_if<fs::path>(&catalog);
  const std::string source =
      file != nullptr ? "sqlite:" + file->string() : "postgres:" + std::get<PostgresCatalog>(catalog).url;
  // Rows that are inlined in the catalog take other types than Parquet gives them, and outside readers miss them.
  // The data path is stored as given, so overriding it is what lets a project's folder move.
  std::vector<Sql> options{sql("DATA_PATH {}, OVERRIDE_DATA_PATH, DATA_INLINING_ROW_LIMIT 0, METADATA_CATALOG {}",
                               Literal{data_path}, Literal{alias + "_metadata"})};
  options.push_back(sql("CREATE_IF_NOT_EXISTS {}", create));
  if (open.access == Access::Read) options.push_back(sql("READ_ONLY"));
  if (snapshot) options.push_back(sql("SNAPSHOT_VERSION {}", *snapshot));
  if (file != nullptr) options.push_back(sql("META_BUSY_TIMEOUT 30000"));
  // Without WAL, a reader stalls the writer. With it, a backup could not be read from a read-only disk.
  if (file != nullptr && open.access == Access::Write && !open.catalog_only)
    options.push_back(sql("META_JOURNAL_MODE 'WAL'"));
  return sql("ATTACH {} AS {} ({})", Literal{"ducklake:" + source}, Identifier{alias}, duck::join(options));
}

/// Differs after a commit, and where the lake has been removed or another put in its place.
std::string latest_change(Lake& lake) {
  DataFolder folder(lake.connection().database(), lake.data_path());
  return fmt::format("{} {}", lake.current_snapshot(), folder.read(mark_path(lake.id())).value_or(""));
}

}  // namespace

struct Lake::Parts {
  Parts(const duck::Database& database, std::string alias) : catalog(std::move(alias)), connection(database) {}

  std::string catalog;
  std::unique_ptr<TemporaryDirectory> stand_in;
  std::optional<ObjectKeeper> keeper;
  std::unique_ptr<WriterLock> lock;
  duck::Connection connection;
  std::string target;
  std::string data_path;
  std::string search_path;
  bool owes_search_path = false;  ///< `connection` does not have it yet
  std::optional<StateCache> state_cache;
  Claim claim;
  bool has_postgres_catalog = false;
  bool has_bookkeeping = false;
  bool inlines_bookkeeping = false;
  Instant began;
  Stopwatch since_began;
  std::vector<std::string> outside_files;
  std::string commit_id;  ///< empty outside a transaction
  SnapshotId base_snapshot = 0;
  std::unique_ptr<Lake> reader;
  std::optional<std::string> left_as;
};

Lake::Lake(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Lake::~Lake() { rollback(); }

std::unique_ptr<Lake> Lake::open(const project::Project& project, const OpenOptions& options) {
  const project::Resources& resources = project.settings.resources;
  const duck::Database database({.timezone = project.settings.timezone,
                                 .spill_directory = spill_directory(project),
                                 .extensions = extensions_for(project, options.access),
                                 .memory_bytes = resources.memory_bytes,
                                 .threads = resources.threads});
  std::unique_ptr<Lake> lake(new Lake(std::make_unique<Parts>(database, "_lake")));
  return lake->attach(project, options) ? std::move(lake) : nullptr;
}

std::unique_ptr<Lake> Lake::open_or_empty(const project::Project& project) {
  if (auto lake = open(project)) return lake;
  auto folder = std::make_unique<TemporaryDirectory>();
  auto lake = open({folder->path(), {.timezone = project.settings.timezone, .resources = project.settings.resources}},
                   {Access::Write});
  lake->parts_->stand_in = std::move(folder);
  return lake;
}

std::unique_ptr<Lake> Lake::attach_beside(const project::Project& other_target,
                                          std::optional<SnapshotId> snapshot) const {
  const std::string alias = "_target_" + other_target.settings.target.name;
  std::unique_ptr<Lake> lake(new Lake(std::make_unique<Parts>(parts_->connection.database(), alias)));
  return lake->attach(other_target, {}, snapshot) ? std::move(lake) : nullptr;
}

bool Lake::attach_catalog(const project::Project& project, const OpenOptions& options,
                          std::optional<SnapshotId> snapshot) {
  const Catalog location = catalog_of(project);
  const auto* file = std::get_if<fs::path>(&location);
  const bool writes = options.access == Access::Write;
  const auto is_absent = [&] { return file != nullptr && !fs::exists(*file); };
  if (!writes && is_absent() && is_remote(project)) return false;
  parts_->has_postgres_catalog = file == nullptr;
  parts_->data_path = open_data_path(connection(), project, location);
  if (writes || !is_absent()) {
    connection().load_extensions({"ducklake", file != nullptr ? "sqlite_scanner" : "postgres_scanner"});
    if (file != nullptr) connection().execute(sql("{}; {}", consistent_catalog_reads(), parallel_source_reads()));
  }
  if (writes && file == nullptr && is_url(data_path())) parts_->keeper.emplace(connection().database(), data_path());
  if (writes) parts_->lock = acquire_writer_lock(connection().database(), location, options);
  const auto attach_existing = [&] {
    try {
      connection().execute(attach_statement(location, catalog(), data_path(), options, snapshot, false));
      return true;
    } catch (const duck::QueryFailure& failure) {
      if (!failure.error.message.starts_with("Existing DuckLake at metadata catalog")) throw;
      return false;
    }
  };
  const bool was_absent = is_absent();
  if (!was_absent && attach_existing()) return true;
  if (writes ? !options.catalog_only : was_absent) {
    DataFolder folder(connection().database(), data_path());
    const auto& written = project.settings.target.catalog;
    try {
      refuse_used_folder(folder, file != nullptr ? "at " + file->string() : "in its PostgreSQL database",
                         written ? written->span : Span());
    } catch (const Failure&) {
      if (writes || is_absent()) throw;  // otherwise a first run has started meanwhile
    }
  }
  if (writes) connection().execute(attach_statement(location, catalog(), data_path(), options, snapshot, true));
  return writes;
}

void Lake::check_format() {
  const auto format = stored_format(*this);
  if (format > kFormat) {
    throw Failure(kNewerFormat,
                  fmt::format("the lake has format {}, and this Headwater knows only up to {}", *format, kFormat), {},
                  "upgrade Headwater; the lake was left untouched");
  }
  parts_->has_bookkeeping = format.has_value();
}

bool Lake::attach(const project::Project& project, const OpenOptions& options, std::optional<SnapshotId> snapshot) {
  const project::Target& target = project.settings.target;
  parts_->target = target.name;
  std::optional<std::string> mark;
  try {
    if (!attach_catalog(project, options, snapshot)) return false;
    parts_->claim.lake_id = read_lake_id(*this);
    if (!options.catalog_only) mark = check_data_folder(*this, target.data ? target.data->path.span : Span());
  } catch (const duck::QueryFailure& failure) {
    if (const std::string& said = failure.error.message; said.starts_with("DuckLake catalog version mismatch: ")) {
      // What follows in DuckLake's message is advice for its own ATTACH.
      throw Failure(kNewerFormat, said.substr(0, said.find(". To automatically")), {},
                    "upgrade Headwater if the catalog is the newer; the lake was left untouched");
    }
    throw Failure(kUnreachable, fmt::format("the lake cannot be opened: {}", failure.what()),
                  target.catalog ? target.catalog->span : Span(),
                  failure.error.message.find("disk I/O error") != std::string::npos
                      ? "the catalog's disk may be full: opening it needs about 32 KB"
                      : "");
  }
  parts_->search_path = quote(catalog(), '"') + ".main";
  parts_->owes_search_path = true;
  if (options.catalog_only) {
    parts_->has_bookkeeping = !bookkeeping_tables(*this, current_snapshot()).empty();
    return true;
  }
  if (options.recalls_state) parts_->state_cache.emplace(*this, state_cache_file(project));
  // This program has read that state, so it knows the format.
  parts_->has_bookkeeping = parts_->state_cache && parts_->state_cache->has_state();
  if (!has_bookkeeping()) check_format();
  if (options.access != Access::Write) return true;
  // The versions that left no mark did not prevent it.
  if (!mark && has_bookkeeping()) drop_narrow_statistics(*this);
  parts_->claim = claim_data_folder(*this, mark);
  return true;
}

const Lake& Lake::reader(const project::Project& project) const {
  if (parts_->reader) return *parts_->reader;
  std::unique_ptr<Lake> reader(new Lake(std::make_unique<Parts>(parts_->connection.database(), catalog() + "_reader")));
  if (!reader->attach(project, {})) throw Failure(kUnreachable, "the lake's catalog was removed during the run");
  reader->set_search_path(
      replace_all(parts_->search_path, quote(catalog(), '"') + ".", quote(reader->catalog(), '"') + "."));
  return *(parts_->reader = std::move(reader));
}

void Lake::unlock() noexcept {
  rollback();
  try {
    parts_->left_as = latest_change(*this);
  } catch (const std::exception&) {
    parts_->left_as.reset();
  }
  parts_->lock.reset();
}

bool Lake::relock(const project::Project& project, const OpenOptions& options) {
  if (!is_as_left()) return false;
  parts_->lock = acquire_writer_lock(connection().database(), catalog_of(project), options);
  // Without the settings and temporary tables of the last run.
  parts_->connection = connect();
  return is_as_left();
}

void Lake::verify_lock() {
  if (parts_->lock) parts_->lock->verify();
}

bool Lake::is_as_left() {
  try {
    return parts_->left_as == latest_change(*this);
  } catch (const Failure&) {
    throw_if_interrupted();
    return false;
  }
}

duck::Connection& Lake::plain_connection() { return parts_->connection; }

duck::Connection& Lake::connection() {
  if (parts_->owes_search_path) set_search_path(parts_->search_path);
  return parts_->connection;
}

duck::Connection Lake::connect_plain() const {
  duck::Connection other(parts_->connection.database());
  if (!has_postgres_catalog()) other.execute(parallel_source_reads());
  return other;
}

duck::Connection Lake::connect() const {
  duck::Connection other = connect_plain();
  other.execute(sql("SET search_path = {}", Literal{parts_->search_path}));
  return other;
}

void Lake::set_search_path(const std::string& path) {
  plain_connection().execute(sql("SET search_path = {}", Literal{path}));
  parts_->search_path = path;
  parts_->owes_search_path = false;
}

const std::string& Lake::target() const { return parts_->target; }
const std::string& Lake::catalog() const { return parts_->catalog; }
const std::string& Lake::data_path() const { return parts_->data_path; }
const std::string& Lake::id() const { return parts_->claim.lake_id; }
const Claim& Lake::claim() const { return parts_->claim; }
bool Lake::has_postgres_catalog() const { return parts_->has_postgres_catalog; }
bool Lake::has_bookkeeping() const { return parts_->has_bookkeeping; }

Sql Lake::table(const RelationName& name) const { return sql("{}.{}", Identifier{catalog()}, name); }

Sql Lake::table_at(const RelationName& name, SnapshotId snapshot) const {
  return sql("{} AT (VERSION => {})", table(name), snapshot);
}

Sql Lake::bookkeeping(std::string_view name) const { return table({kBookkeepingSchema, std::string(name)}); }

Sql Lake::metadata(std::string_view table) const {
  return sql("{}.{}", Identifier{catalog() + "_metadata"}, Identifier{table});
}

SnapshotId Lake::current_snapshot() {
  return plain_connection().integer(sql("FROM ducklake_current_snapshot({})", Literal{catalog()}));
}

void Lake::begin() {
  drop_unbounded_statistics(*this);
  connection().execute(sql("BEGIN"));
  parts_->commit_id = random_id();
  parts_->began = system_time();
  parts_->since_began = {};
  parts_->outside_files.clear();
  parts_->base_snapshot = current_snapshot();
  if (!has_bookkeeping()) create_bookkeeping(*this);
}

const std::string& Lake::commit_id() const { return parts_->commit_id; }
bool Lake::in_transaction() const { return !commit_id().empty(); }
SnapshotId Lake::base_snapshot() const { return parts_->base_snapshot; }

void Lake::add_outside_files(const std::vector<std::string>& files) {
  parts_->outside_files.insert(parts_->outside_files.end(), files.begin(), files.end());
}

void Lake::inline_bookkeeping(bool allowed) {
  if (allowed == parts_->inlines_bookkeeping || !has_bookkeeping()) return;
  // The option outlasts the rollback in this process alone. Stored, it would make every program inline any row.
  duck::Connection(connection().database())
      .execute(sql("BEGIN; CALL ducklake_set_option({}, 'data_inlining_row_limit', {}, schema => {}); ROLLBACK",
                   Literal{catalog()}, allowed ? kInlinedBookkeepingRows : 0, Literal{kBookkeepingSchema}));
  parts_->inlines_bookkeeping = allowed;
}

std::optional<SnapshotId> Lake::commit(const std::string& run_id, const std::string& message) {
  // The clock may have been set back meanwhile.
  const auto elapsed = std::chrono::duration<double>(parts_->since_began.seconds());
  const Instant began = std::min(parts_->began, system_time() - std::chrono::ceil<std::chrono::microseconds>(elapsed));
  std::vector<std::string> files = new_local_files(data_path(), began);
  files.insert(files.end(), parts_->outside_files.begin(), parts_->outside_files.end());
  const Checksums checksums = flush_files(data_path(), files);
  verify_lock();
  // Only with this on does the commit make the places for inlined rows that `record_rows` has asked for.
  inline_bookkeeping(true);
  // After a failed statement, COMMIT reports success while it rolls back. This call fails instead.
  connection().execute(sql("CALL ducklake_set_commit_message({}, 'headwater', {}, extra_info := {})",
                           Literal{catalog()}, Literal{message}, Literal{commit_info(commit_id(), run_id)}));
  const DeferInterrupt until_its_outcome_is_known;
  std::optional<FileKeeper> keeper;
  if (has_postgres_catalog() && !is_url(data_path())) keeper.emplace(data_path(), std::move(files));
  connection().execute(sql("COMMIT"));
  keeper.reset();
  const std::string id = std::exchange(parts_->commit_id, {});
  parts_->has_bookkeeping = true;
  // Only this connection commits, so the instance's last commit is its own.
  const SnapshotId last = connection().integer(sql("FROM ducklake_last_committed_snapshot({})", Literal{catalog()}));
  if (last <= base_snapshot()) return std::nullopt;
  try {
    DataFolder folder(connection().database(), data_path());
    write_mark(folder, claim(), last, id);
    record_checksums(*this, checksums);
    if (!parts_->outside_files.empty()) relocate_job_files(*this);
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the commit stands, and the lake is whole without these
  }
  return last;
}

void Lake::rollback() noexcept {
  if (in_transaction()) connection().rollback();
  parts_->commit_id.clear();
}

LakeState read_state(Lake& lake) {
  auto cache = std::exchange(lake.parts_->state_cache, std::nullopt);
  LakeState state = cache ? std::move(*cache).take(lake) : read_stored_state(lake);
  for (auto& [key, table] : state.tables) {
    table.may_have_row = [database = lake.plain_connection().database(),
                          name = lake.table(table.name)](const Sql& condition) {
      try {
        return duck::Connection(database).integer(sql("SELECT 1 FROM {} WHERE {} LIMIT 1", name, condition)) > 0;
      } catch (const duck::QueryFailure&) {
        return true;
      }
    };
  }
  return state;
}

}  // namespace hw::lake
