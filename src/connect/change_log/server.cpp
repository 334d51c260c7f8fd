#include "connect/change_log/server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/login.hpp"
#include "connect/databases/reader.hpp"
#include "connect/registry.hpp"

namespace hw::connect::change_log {
namespace {

using databases::postgres_literal;
using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kCannotDecode{
    "HW2003", "the server cannot give its log",
    "`load: changes` needs a primary server of PostgreSQL 13 or later, with `wal_level = logical`."};

const Code kLacksPrivilege{
    "HW2004", "the server refused a slot or a publication",
    "`load: changes` keeps a replication slot, for which the connection's user needs the REPLICATION attribute, and a "
    "publication, for which it must own the tables and have CREATE on the database. In place of the last two, an "
    "administrator can make the publication, and the connection's `publication:` can name it."};

const Code kUnpublished{"HW2005", "a publication leaves out some of a table's changes",
                        "The publication that a connection names must have every table that is loaded with `load: "
                        "changes`, with all of its rows and loaded columns, and publish every kind of change."};

const Code kWaiting{"HW2006", "a first copy waits for an open transaction",
                    "A transaction that began writing before a table was published may have changes that neither the "
                    "copy nor the log would show. The copy starts once it has ended. A run waits a minute "
                    "for that, since it holds the lake's lock."};

constexpr int kOldestVersion = 130000;
constexpr double kQuietSeconds = 5;
constexpr double kLongestWaitSeconds = 60;

Sql as_lsn(Lsn position) { return sql("{}::pg_lsn", postgres_literal(format_lsn(position))); }

}  // namespace

std::string slot_name(const std::string& lake_id, const std::string& connection) {
  return "headwater_" + Hasher().add(lake_id).add(connection).finish().hex().substr(0, 16);
}

Snapshot::Snapshot(const std::string& text) {
  // The log has only the low 32 bits of a transaction's id.
  const auto low_bits = [](const std::string& xid) { return static_cast<std::uint32_t>(parse_integer(xid).value()); };
  const auto parts = split(text, ':');
  first_unseen_ = low_bits(parts.at(1));
  for (const auto& xid : split(parts.size() > 2 ? parts[2] : "", ',')) {
    if (!xid.empty()) running_.insert(low_bits(xid));
  }
}

bool Snapshot::sees(std::uint32_t xid) const {
  return static_cast<std::int32_t>(xid - first_unseen_) < 0 && !running_.contains(xid);
}

Server::Server(const duck::Database& database, const project::Project& project, const std::string& connection,
               const std::string& lake_id)
    : duck_(database), name_(slot_name(lake_id, connection)) {
  const project::ConnectionSpec& spec = find_connection(project, connection, {});
  const auto specs = connector_type(project, spec).info.connection_options;
  const Options options = resolve_options(spec.options, specs, project.root);
  publication_ = options.value("publication", name_);
  login_ = std::make_shared<Options>(databases::postgres_login(options, specs));
  session_ = databases::open_postgres(duck_, *login_, databases::Access::Write);
}

void Server::check() {
  const duck::Row row = session_
                            ->query(sql("SELECT current_setting('server_version_num')::int AS version, "
                                        "current_setting('wal_level') AS level, pg_is_in_recovery() AS is_standby, "
                                        "quote_ident(current_user) AS name"))
                            .rows.at(0);
  user_ = row.text(3);
  if (row.integer(0) < kOldestVersion)
    throw Failure(kCannotDecode, "the server is older than PostgreSQL 13", {}, "upgrade it, or remove `load: changes`");
  if (row.boolean(2)) throw Failure(kCannotDecode, "the server is a standby", {}, "connect to the primary");
  if (row.text(1) == "logical") return;
  throw Failure(kCannotDecode, fmt::format("the server's `wal_level` is `{}`, so its log has no rows", row.text(1)), {},
                "ALTER SYSTEM SET wal_level = logical, and restart it");
}

std::optional<Slot> Server::slot() {
  const auto found = session_->query(
      sql("SELECT wal_status = 'lost' OR restart_lsn IS NULL OR confirmed_flush_lsn IS NULL OR "
          "database <> current_database() AS is_lost, "
          "(confirmed_flush_lsn - '0/0')::int8 AS confirmed, "
          "greatest(pg_current_wal_lsn() - confirmed_flush_lsn, 0)::int8 AS lag, "
          "(pg_current_wal_lsn() - restart_lsn)::int8 AS retained FROM pg_replication_slots WHERE slot_name = {}",
          postgres_literal(name_)));
  if (found.rows.empty()) return std::nullopt;
  const duck::Row& row = found.rows[0];
  return Slot{row.boolean(0), static_cast<Lsn>(row.integer(1)), row.integer(2), row.integer(3)};
}

void Server::attempt(const Sql& statement, const std::string& action, const std::string& help) {
  try {
    session_->execute(statement);
  } catch (const duck::QueryFailure& failure) {
    const std::string said = databases::without_statement(failure.error.message);
    if (databases::is_transient(said)) throw;
    throw Failure(kLacksPrivilege, fmt::format("cannot {}: {}", action, said), {}, help);
  }
}

std::string Server::replication_help() const {
  return fmt::format("it takes ALTER ROLE {} REPLICATION, and a free one of `max_replication_slots`", user_);
}

void Server::publish(const std::vector<LoggedTable>& tables) {
  if (publication_ != name_) return;
  std::map<Oid, std::string> missing;
  for (const auto& table : tables) missing[table.oid] = table.relations.at(table.oid);
  std::vector<std::string> names;
  for (const auto& [oid, name] : missing) names.push_back(name);
  const std::string help = fmt::format(
      "{} must own the tables and have CREATE on the database; or have their owner run CREATE PUBLICATION headwater "
      "FOR TABLE {}, and add `publication: headwater` to the connection",
      user_, join(names, ", "));
  const auto published =
      session_->query(sql("SELECT r.prrelid::int8 AS oid, r.prrelid::regclass::text AS name FROM pg_publication p "
                          "LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid WHERE p.pubname = {}",
                          postgres_literal(name_)));
  std::vector<Sql> changes;
  if (published.rows.empty()) changes.push_back(sql("CREATE PUBLICATION {}", Identifier{name_}));
  for (const auto& row : published.rows) {
    if (row.is_null(0) || missing.erase(static_cast<Oid>(row.integer(0))) > 0) continue;
    changes.push_back(sql("ALTER PUBLICATION {} DROP TABLE ONLY {}", Identifier{name_}, Sql::trusted(row.text(1))));
  }
  for (const auto& [oid, name] : missing)
    changes.push_back(sql("ALTER PUBLICATION {} ADD TABLE ONLY {}", Identifier{name_}, Sql::trusted(name)));
  if (!changes.empty()) attempt(duck::join(changes, "; "), "publish the tables", help);
}

Sql Server::ways_to_publish(Oid table) const {
  const Sql schemas =
      sql("UNION ALL SELECT 'schema ' || n.oid FROM pg_publication_namespace n JOIN own ON own.oid = "
          "n.pnpubid WHERE pnnspid IN (SELECT relnamespace FROM family)");
  const bool has_schemas =
      session_->query(sql("SELECT to_regclass('pg_catalog.pg_publication_namespace') IS NOT NULL AS has"))
          .rows.at(0)
          .boolean(0);
  return sql(R"(
    WITH own AS (SELECT oid FROM pg_publication WHERE pubname = {1}),
    family AS (SELECT oid, relnamespace FROM pg_class WHERE oid = ANY (ARRAY(SELECT {0}::oid
      UNION SELECT relid::oid FROM pg_partition_tree({0}::oid) UNION SELECT relid::oid FROM pg_partition_ancestors({0}::oid))))
    SELECT 'listed ' || r.oid AS way FROM pg_publication_rel r JOIN own ON own.oid = r.prpubid JOIN family f ON f.oid = prrelid
    UNION ALL SELECT 'attached ' || f.oid || ' ' || i.xmin FROM pg_inherits i JOIN family f ON f.oid = inhrelid
    UNION ALL SELECT 'placed ' || f.oid || ' ' || d.xmin FROM pg_depend d JOIN family f ON f.oid = objid
      WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_namespace'::regclass {2})",
             table, postgres_literal(publication_), has_schemas ? schemas : Sql());
}

void Server::note_publication(LoggedTable& table) {
  const std::string& name = table.relations.at(table.oid);
  const auto refuse = [&](const std::string& why, const std::string& help) {
    return Failure(kUnpublished, fmt::format("the publication `{}` {}", publication_, why), {}, help);
  };
  const Sql publication = postgres_literal(publication_);
  const auto found = session_->query(sql(
      "SELECT p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AS is_whole, p.oid || ' ' || p.xmin AS "
      "version, (SELECT min(r.oid)::text FROM pg_publication_rel r WHERE r.prpubid = p.oid AND r.prrelid = {}::oid) "
      "AS listed, p.pubviaroot FROM pg_publication p WHERE p.pubname = {}",
      table.oid, publication));
  const std::string quoted = quote(publication_, '"');
  if (found.rows.empty()) throw refuse("is not there", fmt::format("CREATE PUBLICATION {} FOR TABLE {}", quoted, name));
  if (!found.rows[0].boolean(0)) {
    throw refuse("leaves out some kinds of change",
                 fmt::format("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate')", quoted));
  }
  table.mark.facts.insert(fact(fmt::format("publication {} {}", found.rows[0].text(1), found.rows[0].text(2))));
  if (found.rows[0].boolean(3) && table.is_partitioned()) {
    throw refuse("hides which partition a row is in, and so which rows go with one",
                 fmt::format("ALTER PUBLICATION {} SET (publish_via_partition_root = false)", quoted));
  }
  if (publication_ == name_) return;
  // Only a table that is listed by name cannot be made unlogged for a while.
  if (found.rows[0].is_null(2)) table.mark.facts.insert(fact("storage " + table.mark.storage));
  for (const auto& row : session_->query(ways_to_publish(table.oid)).rows) table.mark.facts.insert(fact(row.text(0)));

  // Before PostgreSQL 15 the view has neither of these columns.
  const auto listed = session_->query(
      sql("SELECT format('%I.%I', schemaname, tablename) AS name, to_jsonb(t) ->> 'rowfilter' AS filter, "
          "to_jsonb(t) ->> 'attnames' AS columns FROM pg_publication_tables t WHERE pubname = {}",
          publication));
  std::set<std::string> names;
  for (const auto& row : listed.rows) {
    if (std::ranges::none_of(table.relations, [&](const auto& own) { return own.second == row.text(0); })) continue;
    names.insert(row.text(0));
    const auto columns = row.is_null(2) ? nlohmann::json() : nlohmann::json::parse(row.text(2));
    const auto is_left_out = [&](const databases::RemoteColumn& each) {
      return columns.is_array() && std::find(columns.begin(), columns.end(), each.column.name) == columns.end();
    };
    if (!row.is_null(1) || std::ranges::any_of(table.selection.columns, is_left_out))
      throw refuse("leaves out rows or columns of " + row.text(0), "publish the table with no WHERE or column list");
  }
  if (!names.contains(name) && names != table.leaves)
    throw refuse("lacks " + name, fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, name));
}

void Server::create_slot() {
  const Sql name = postgres_literal(name_);
  attempt(sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = {0}; "
              "SELECT pg_create_logical_replication_slot({0}, 'pgoutput')",
              name),
          "create a replication slot", replication_help());
}

void Server::advance(Lsn position) {
  attempt(sql("SELECT pg_replication_slot_advance(slot_name, {0}) FROM pg_replication_slots WHERE slot_name = {1} AND "
              "confirmed_flush_lsn < {0}",
              as_lsn(position), postgres_literal(name_)),
          "advance the replication slot", replication_help());
}

void Server::drop() {
  attempt(sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = {}",
              postgres_literal(name_)),
          "drop the replication slot", "it takes the REPLICATION attribute");
  attempt(sql("DROP PUBLICATION IF EXISTS {}", Identifier{name_}), "drop the publication", "its owner can");
}

void Server::await_writers(Writers writers, const std::function<void(Diagnostic)>& report) {
  const Sql running =
      sql("SELECT xid::text, whose FROM (SELECT backend_xid AS xid, 'the process ' || pid AS whose, datname FROM "
          "pg_stat_activity UNION ALL SELECT transaction, 'the prepared ' || quote_literal(gid), database FROM "
          "pg_prepared_xacts) t WHERE xid IS NOT NULL AND ({} OR datname = current_database())",
          writers == Writers::OfServer);
  std::map<std::string, std::string> awaited;
  for (const auto& row : session_->query(running).rows) awaited[row.text(0)] = row.text(1);
  const Stopwatch waited;
  for (bool has_said = false; !awaited.empty();) {
    const std::string what =
        fmt::format("the server's transaction {}, of {}", awaited.begin()->first, awaited.begin()->second);
    if (waited.seconds() > kLongestWaitSeconds)
      throw Failure(kWaiting, fmt::format("no copy can start before the end of {}", what), {}, "end it, and run again");
    if (waited.seconds() > kQuietSeconds && !std::exchange(has_said, true))
      report(note(kWaiting, "waiting for " + what));
    pause_for(std::chrono::milliseconds(50));
    const auto still = session_->query(running).rows;
    std::erase_if(awaited, [&](const auto& entry) {
      return std::ranges::none_of(still, [&](const duck::Row& row) { return row.text(0) == entry.first; });
    });
  }
}

Copy Server::copy(const ReadRequest& request) {
  duck::Connection own(duck_.database());
  const auto reader = databases::open_postgres(own, *login_, databases::Access::Read);
  own.execute(sql("BEGIN"));
  const Snapshot snapshot(reader->query(sql("SELECT txid_current_snapshot()::text AS seen")).rows.at(0).text(0));
  return {databases::stage_selection(*reader, databases::select_wanted(*reader, request), request), snapshot};
}

Lsn Server::settled_end() {
  // A commit under `synchronous_commit = off` is visible before it is flushed, and only what is flushed is decoded.
  session_->execute(
      sql("SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, 'headwater', '') "
          "WHERE pg_current_wal_flush_lsn() < pg_current_wal_insert_lsn()"));
  return session_->query(sql("SELECT (pg_current_wal_flush_lsn() - '0/0')::int8 AS position")).rows.at(0).integer(0);
}

Sql Server::messages(const Sql& end, const Sql& limit) const {
  return sql("pg_logical_slot_peek_binary_changes({}, {}, {}, 'proto_version', '1', 'publication_names', {})",
             postgres_literal(name_), end, limit, postgres_literal(quote(publication_, '"')));
}

void Server::read(Lsn end, const std::function<void(std::string_view)>& each) {
  duck_.execute(sql("BEGIN"));
  try {
    // The plug-in prints values as this session would.
    session_->execute(
        sql("SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC; "
            "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL statement_timeout = 0"));
    duck_.stream(sql("FROM {}", session_->remote(sql("SELECT data FROM {}", messages(as_lsn(end), sql("NULL"))))),
                 [&](const duck::Row& row) { each(row.text(0)); });
  } catch (...) {
    duck_.rollback();
    throw;
  }
  duck_.rollback();
}

bool Server::has_news() {
  const Sql any = sql("SELECT 1 AS one FROM {} LIMIT 1", messages(as_lsn(settled_end()), sql("1")));
  return !session_->query(any).rows.empty();
}

}  // namespace hw::connect::change_log
