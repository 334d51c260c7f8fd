#pragma once

#include <functional>
#include <memory>

#include "connect/change_log/table.hpp"
#include "project/project.hpp"

namespace hw::connect::change_log {

/// The name of the slot, and of the publication that Headwater makes, for one lake's use of one connection.
std::string slot_name(const std::string& lake_id, const std::string& connection);

struct Slot {
  /// The server has removed log that it needs, or it is of another database.
  bool is_lost = false;
  /// It gives no transaction whose commit starts before this.
  Lsn confirmed = 0;
  std::int64_t lag_bytes = 0;       ///< of the log after `confirmed`
  std::int64_t retained_bytes = 0;  ///< that the server keeps for it
};

/// The transactions that one copy of a table holds.
class Snapshot {
 public:
  /// From `txid_current_snapshot()`.
  explicit Snapshot(const std::string& text);
  [[nodiscard]] bool sees(std::uint32_t xid) const;

 private:
  std::uint32_t first_unseen_ = 0;
  std::set<std::uint32_t> running_;
};

/// Making a slot waits for those of every database.
enum class Writers { OfDatabase, OfServer };

struct Copy {
  Scan scan;
  Snapshot snapshot;
};

/// One lake's slot and publication on a PostgreSQL server, over an ordinary connection. Besides a Failure, each method
/// may throw a QueryFailure, which `databases::throw_classified` explains.
class Server {
 public:
  Server(const duck::Database& database, const project::Project& project, const std::string& connection,
         const std::string& lake_id);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] databases::Session& session() { return *session_; }

  /// Throws where the server cannot decode its log.
  void check();
  std::optional<Slot> slot();
  /// Makes Headwater's publication hold just these tables. One that the connection names is left alone.
  void publish(const std::vector<LoggedTable>& tables);
  /// Adds to the table's mark how it is published. Throws where some of its changes are not.
  void note_publication(LoggedTable& table);
  /// In place of any that is there.
  void create_slot();
  void advance(Lsn position);
  /// The slot, and Headwater's publication.
  void drop();

  /// Waits for the transactions that are writing now, whose earlier changes the slot or the publication may lack.
  void await_writers(Writers writers, const std::function<void(Diagnostic)>& report);
  Copy copy(const ReadRequest& request);
  /// A position that can be read up to, after every commit so far.
  Lsn settled_end();
  /// Calls `each` with the messages from the slot's position up to `end`, which stay in the slot.
  void read(Lsn end, const std::function<void(std::string_view)>& each);
  /// Whether the slot has any message.
  bool has_news();

 private:
  /// Where the server refuses, says what was being done and what it takes.
  void attempt(const duck::Sql& statement, const std::string& action, const std::string& help);
  [[nodiscard]] duck::Sql messages(const duck::Sql& end, const duck::Sql& limit) const;
  /// A query for the catalog's rows by which another's publication may reach a table. One that is made anew differs.
  [[nodiscard]] duck::Sql ways_to_publish(Oid table) const;
  [[nodiscard]] std::string replication_help() const;

  duck::Connection duck_;
  std::shared_ptr<Options> login_;
  std::string name_;
  std::string publication_;
  std::unique_ptr<databases::Session> session_;
  std::string user_ = "USER";
};

}  // namespace hw::connect::change_log
