#include "lake/lake.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "lake/bookkeeping.hpp"
#include "lake/location.hpp"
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

std::vector<std::string> extensions_for(const Catalog& catalog) {
  return {"ducklake", std::holds_alternative<fs::path>(catalog) ? "sqlite_scanner" : "postgres_scanner"};
}

Sql attach_statement(const Catalog& catalog, const std::string& alias, const std::string& data_path, Access access,
                     std::optional<SnapshotId> snapshot) {
  const auto* file = std::get_if<fs::path>(&catalog);
  const std::string source =
      file != nullptr ? "sqlite:" + file->string() : "postgres:" + std::get<PostgresCatalog>(catalog).url;
  // Rows that are inlined in the catalog take other types than Parquet gives them, and outside readers miss them.
  // The data path is stored as given, so overriding it is what lets a project's folder move.
  std::vector<Sql> options{sql("DATA_PATH {}, OVERRIDE_DATA_PATH, DATA_INLINING_ROW_LIMIT 0, METADATA_CATALOG {}",
                               Literal{data_path}, Literal{alias + "_metadata"})};
  if (access == Access::Read) options.push_back(sql("READ_ONLY, CREATE_IF_NOT_EXISTS false"));
  if (snapshot) options.push_back(sql("SNAPSHOT_VERSION {}", *snapshot));
  if (file != nullptr) options.push_back(sql("META_BUSY_TIMEOUT 30000"));
  // Without WAL, a reader stalls the writer.
  if (file != nullptr && access == Access::Write) options.push_back(sql("META_JOURNAL_MODE 'WAL'"));
  return sql("ATTACH {} AS {} ({})", Literal{"ducklake:" + source}, Identifier{alias}, duck::join(options));
}

}  // namespace

struct Lake::Parts {
  Parts(const duck::Database& database, std::string alias) : catalog(std::move(alias)), connection(database) {}

  std::string catalog;
  std::unique_ptr<TemporaryDirectory> stand_in;
  std::unique_ptr<WriterLock> lock;
  duck::Connection connection;
  std::string target;
  std::string data_path;
  std::string search_path;
  bool has_bookkeeping = false;
  std::string commit_id;  ///< empty outside a transaction
  SnapshotId base_snapshot = 0;
};

Lake::Lake(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Lake::~Lake() { rollback(); }

std::unique_ptr<Lake> Lake::open(const project::Project& project, const OpenOptions& options) {
  const duck::Database database({.timezone = project.settings.timezone,
                                 .spill_directory = project.work_directory(),
                                 .extensions = extensions_for(catalog_of(project))});
  std::unique_ptr<Lake> lake(new Lake(std::make_unique<Parts>(database, "_lake")));
  return lake->attach(project, options) ? std::move(lake) : nullptr;
}

std::unique_ptr<Lake> Lake::open_or_empty(const project::Project& project) {
  if (auto lake = open(project)) return lake;
  auto folder = std::make_unique<TemporaryDirectory>();
  auto lake = open({folder->path(), {.timezone = project.settings.timezone}}, {Access::Write});
  lake->parts_->stand_in = std::move(folder);
  return lake;
}

std::unique_ptr<Lake> Lake::attach_beside(const project::Project& other_target,
                                          std::optional<SnapshotId> snapshot) const {
  const std::string alias = "_target_" + other_target.settings.target.name;
  std::unique_ptr<Lake> lake(new Lake(std::make_unique<Parts>(parts_->connection.database(), alias)));
  return lake->attach(other_target, {}, snapshot) ? std::move(lake) : nullptr;
}

bool Lake::attach(const project::Project& project, const OpenOptions& options, std::optional<SnapshotId> snapshot) {
  const project::Target& target = project.settings.target;
  const Catalog location = catalog_of(project);
  const auto* file = std::get_if<fs::path>(&location);
  if (options.access == Access::Read && file != nullptr && !fs::exists(*file)) return false;
  parts_->target = target.name;
  try {
    connection().load_extensions(extensions_for(location));
    parts_->data_path = open_data_path(connection(), project, location);
    if (options.access == Access::Write) parts_->lock = acquire_writer_lock(connection().database(), location, options);
    connection().execute(attach_statement(location, catalog(), data_path(), options.access, snapshot));
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.message.starts_with("Existing DuckLake at metadata catalog")) return false;
    if (const std::string& said = failure.error.message; said.starts_with("DuckLake catalog version mismatch: ")) {
      // What follows in DuckLake's message is advice for its own ATTACH.
      throw Failure(kNewerFormat, said.substr(0, said.find(". To automatically")), {},
                    "upgrade Headwater if the catalog is the newer; the lake was left untouched");
    }
    throw Failure(kUnreachable, fmt::format("the lake cannot be opened: {}", failure.what()),
                  target.catalog ? target.catalog->span : Span());
  }
  set_search_path(quote(catalog(), '"') + ".main");
  const auto format = stored_format(*this);
  if (format > kFormat) {
    throw Failure(kNewerFormat,
                  fmt::format("the lake has format {}, and this Headwater knows only up to {}", *format, kFormat), {},
                  "upgrade Headwater; the lake was left untouched");
  }
  parts_->has_bookkeeping = format.has_value();
  return true;
}

duck::Connection& Lake::connection() { return parts_->connection; }

duck::Connection Lake::connect() const {
  duck::Connection other(parts_->connection.database());
  other.execute(sql("SET search_path = {}", Literal{parts_->search_path}));
  return other;
}

void Lake::set_search_path(const std::string& path) {
  connection().execute(sql("SET search_path = {}", Literal{path}));
  parts_->search_path = path;
}

const std::string& Lake::target() const { return parts_->target; }
const std::string& Lake::catalog() const { return parts_->catalog; }
const std::string& Lake::data_path() const { return parts_->data_path; }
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
  return connection().integer(sql("FROM ducklake_current_snapshot({})", Literal{catalog()}));
}

void Lake::begin() {
  connection().execute(sql("BEGIN"));
  parts_->commit_id = random_id();
  parts_->base_snapshot = current_snapshot();
  if (!has_bookkeeping()) create_bookkeeping(*this);
}

const std::string& Lake::commit_id() const { return parts_->commit_id; }
bool Lake::in_transaction() const { return !commit_id().empty(); }
SnapshotId Lake::base_snapshot() const { return parts_->base_snapshot; }

std::optional<SnapshotId> Lake::commit(const std::string& run_id, const std::string& message) {
  if (parts_->lock) parts_->lock->verify();
  // After a failed statement, COMMIT reports success while it rolls back. This call fails instead.
  connection().execute(sql("CALL ducklake_set_commit_message({}, 'headwater', {}, extra_info := {})",
                           Literal{catalog()}, Literal{message}, Literal{commit_info(commit_id(), run_id)}));
  const DeferInterrupt until_its_outcome_is_known;
  connection().execute(sql("COMMIT"));
  parts_->commit_id.clear();
  parts_->has_bookkeeping = true;
  // Only this connection commits, so the instance's last commit is its own.
  const SnapshotId last = connection().integer(sql("FROM ducklake_last_committed_snapshot({})", Literal{catalog()}));
  return last > base_snapshot() ? std::optional(last) : std::nullopt;
}

void Lake::rollback() noexcept {
  if (in_transaction()) connection().rollback();
  parts_->commit_id.clear();
}

}  // namespace hw::lake
