#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"
#include "lake/files/names.hpp"
#include "lake/state.hpp"
#include "project/project.hpp"

namespace hw::lake {

/// `Write` holds the lake's lock for as long as the Lake lives, and creates a lake that is absent.
enum class Access { Read, Write };

struct OpenOptions {
  Access access = Access::Read;
  /// How long to wait for another writer. Nothing means for ever.
  std::optional<Duration> wait;
  /// Called once, with a description of the other writer, before waiting.
  std::function<void(const std::string& holder)> on_wait;
  /// For the commands that check or fill a lake: it opens whatever state its data folder is in, and leaves that alone.
  bool catalog_only = false;
  /// The first `read_state` may be answered from the project's `StateCache`, and otherwise fills it.
  bool recalls_state = false;
};

/// The DuckLake of one target, attached to a DuckDB instance of its own.
class Lake {
 public:
  /// Null where the lake has not been created yet and `access` is Read.
  static std::unique_ptr<Lake> open(const project::Project& project, const OpenOptions& options = {});
  /// For reading. Where the lake has not been created, an empty one in a temporary folder stands in for it.
  static std::unique_ptr<Lake> open_or_empty(const project::Project& project);
  /// Another target's lake, read-only, in this one's DuckDB instance. Null where it has not been created yet.
  [[nodiscard]] std::unique_ptr<Lake> attach_beside(const project::Project& other_target,
                                                    std::optional<SnapshotId> snapshot = {}) const;
  /// This lake again, read-only, in the same DuckDB instance, for the threads that work beside the writer.
  ///
  /// DuckLake caches an attachment's schemas for all of its connections. Two that miss the cache at once both fill it,
  /// and the second frees what the first put there, although the tables that a transaction has created still point
  /// into it. Its commit then reads a schema's id from freed memory. Readers hold no such pointers between statements.
  /// It is attached on the first call, and lives as long as this one.
  [[nodiscard]] const Lake& reader(const project::Project& project) const;
  ~Lake();

  /// A writer that stays open between runs gives up its lock, and must not write before it has it again.
  void unlock() noexcept;
  /// Waits as `options` allow. False where another process has written meanwhile, so that the lake must be opened anew.
  bool relock(const project::Project& project, const OpenOptions& options);
  /// Whether the latest snapshot is still the one that it had when it was unlocked.
  bool is_as_left();
  /// Throws where the writer's lock has gone with a connection to the catalog.
  void verify_lock();

  /// The target's name; empty for the default lake.
  [[nodiscard]] const std::string& target() const;

  /// The one connection that writes. In its SQL, `schema.table` is the lake's.
  duck::Connection& connection();
  /// Another one like it, which sees only what is committed. Beside a writer, other threads use `reader`.
  [[nodiscard]] duck::Connection connect() const;
  /// Those two for SQL that names no table of the lake, such as that on `metadata`. They spare DuckLake from loading
  /// the columns of every table, which it does as soon as it is on a search path.
  duck::Connection& plain_connection();
  [[nodiscard]] duck::Connection connect_plain() const;

  /// The name under which the lake is attached.
  [[nodiscard]] const std::string& catalog() const;
  /// The table's name with that catalog. Headwater's own SQL always uses this.
  [[nodiscard]] duck::Sql table(const RelationName& name) const;
  /// The same, as of a snapshot.
  [[nodiscard]] duck::Sql table_at(const RelationName& name, SnapshotId snapshot) const;
  /// A table of the `_headwater` schema.
  [[nodiscard]] duck::Sql bookkeeping(std::string_view table) const;
  /// One of DuckLake's own metadata tables, such as "ducklake_snapshot".
  [[nodiscard]] duck::Sql metadata(std::string_view table) const;
  /// The folder or URL that holds the data files, with a slash at its end.
  [[nodiscard]] const std::string& data_path() const;

  /// The same for a lake, its backups and what is restored from them.
  [[nodiscard]] const std::string& id() const;
  /// Only the writer has one.
  [[nodiscard]] const Claim& claim() const;
  [[nodiscard]] bool has_postgres_catalog() const;

  /// Where `schema.table` is looked for, on `connection()` and on those that `connect()` makes from now on.
  void set_search_path(const std::string& path);

  /// False until the first commit of a run, which creates the `_headwater` schema.
  [[nodiscard]] bool has_bookkeeping() const;
  /// The snapshot that `connection()` sees.
  SnapshotId current_snapshot();

  /// Starts a transaction on `connection()`, with a new commit id.
  void begin();
  [[nodiscard]] const std::string& commit_id() const;
  [[nodiscard]] bool in_transaction() const;
  /// The snapshot that the open transaction started from.
  [[nodiscard]] SnapshotId base_snapshot() const;
  /// Files that were written for the open transaction without DuckLake. They are flushed with its own.
  void add_outside_files(const std::vector<std::string>& files);
  /// Whether the next rows of bookkeeping may be kept in the catalog.
  void inline_bookkeeping(bool allowed);
  /// Nothing where the transaction changed nothing. Throws if it did not commit, or a server's reply was lost.
  std::optional<SnapshotId> commit(const std::string& run_id, const std::string& message);
  void rollback() noexcept;

 private:
  friend LakeState read_state(Lake& lake);
  struct Parts;
  explicit Lake(std::unique_ptr<Parts> parts);
  bool attach(const project::Project& project, const OpenOptions& options, std::optional<SnapshotId> snapshot = {});
  bool attach_catalog(const project::Project& project, const OpenOptions& options, std::optional<SnapshotId> snapshot);
  void check_format();

  std::unique_ptr<Parts> parts_;
};

/// Whether opening the target's lake needs a server.
bool is_remote(const project::Project& project);

bool is_same_lake(const project::Project& a, const project::Project& b);

/// Safe beside a writer, as is everything in history.hpp.
LakeState read_state(Lake& lake);

}  // namespace hw::lake
