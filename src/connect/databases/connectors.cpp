#include <fmt/core.h>

#include <chrono>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/login.hpp"
#include "connect/databases/reader.hpp"
#include "connect/databases/writer.hpp"
#include "connect/registry.hpp"

namespace hw::connect::databases {
namespace {
using Kind = OptionSpec::Kind;

const Code kNoFile{"HW0552", "a database file is missing",
                   "A source reads the SQLite or DuckDB file that its connection's `path:` names. A relative path "
                   "starts at the project's folder."};

const Code kNoDatabase{"HW0553", "a MySQL connection names no database",
                       "A mysql connection needs `database:`, or a database in its `url:`. Tables of other databases "
                       "on the same server are then named `database.table`."};

const Code kUnverified{"HW1500", "a MySQL connection would ignore its `ssl_ca`",
                       "With `ssl_mode: preferred` or `disabled`, the server's certificate is not checked, so any "
                       "server could take the password. Without `ssl_mode`, `ssl_ca` means `verify_ca`."};

using OpenSession = std::function<std::unique_ptr<Session>(duck::Connection&, Access)>;

/// Jobs take turns at a file: DuckDB attaches its own only once, and SQLite has one writer.
std::unique_lock<std::timed_mutex> lock_file_database(const fs::path& file) {
  static std::mutex guard;
  static std::map<fs::path, std::timed_mutex> files;
  std::unique_lock<std::timed_mutex> turn;
  {
    const std::scoped_lock lock(guard);
    std::error_code unreadable;  // attaching it says so
    turn = {files[fs::weakly_canonical(file, unreadable)], std::defer_lock};
  }
  while (!turn.try_lock_for(std::chrono::milliseconds(100))) throw_if_interrupted();
  return turn;
}

/// Attaches the database for each call, so nothing is held between them.
class DatabaseConnector final : public Connector {
 public:
  DatabaseConnector(std::string name, OpenSession open, std::optional<fs::path> file = std::nullopt)
      : name_(std::move(name)), open_(std::move(open)), file_(std::move(file)) {}

  Columns describe(duck::Connection& duck, const ReadRequest& request) override {
    return reading(duck, [&](Session& session) { return describe_source(session, request); });
  }

  Scan read(duck::Connection& duck, const ReadRequest& request) override {
    return reading(duck, [&](Session& session) { return read_source(session, request); });
  }

  std::optional<Columns> describe_destination(duck::Connection& duck, const project::SinkSpec& sink,
                                              const Columns& offered) override {
    const auto describe = [&](Session& session) { return describe_sink(session, sink, offered); };
    if (!lacks_file()) return reading(duck, describe);
    // An empty database in its place still tells whether the name and the types will do.
    const auto empty =
        name_ == "sqlite" ? open_sqlite(duck, ":memory:", Access::Write) : open_duckdb(duck, ":memory:", Access::Write);
    return describe(*empty);
  }

  void write(duck::Connection& duck, const WriteRequest& request) override {
    std::error_code unwritable;  // attaching it says so
    if (file_) fs::create_directories(file_->parent_path(), unwritable);
    with_session(duck, Access::Write, [&](Session& session) { write_sink(session, request); });
  }

  std::optional<std::vector<std::string>> appended_keys(duck::Connection& duck,
                                                        const project::SinkSpec& sink) override {
    if (lacks_file()) return std::vector<std::string>();
    return reading(duck, [&](Session& session) { return ledger_keys(session, sink.entity); });
  }

  void drop(duck::Connection& duck, const std::string& entity) override {
    if (!lacks_file()) with_session(duck, Access::Write, [&](Session& session) { drop_entity(session, entity); });
  }

 private:
  [[nodiscard]] bool lacks_file() const {
    std::error_code unreadable;
    return file_ && !fs::exists(*file_, unreadable) && !unreadable;
  }

  template <class Work>
  std::invoke_result_t<Work, Session&> with_session(duck::Connection& duck, Access access, Work work) {
    const auto turn = file_ ? lock_file_database(*file_) : std::unique_lock<std::timed_mutex>();
    try {
      return work(*open_(duck, access));
    } catch (const duck::QueryFailure& failure) {
      throw_classified(failure, name_);
    }
  }

  /// On a connection of its own, whose settings the session may change.
  template <class Work>
  std::invoke_result_t<Work, Session&> reading(duck::Connection& duck, Work work) {
    if (lacks_file()) throw Failure(kNoFile, fmt::format("there is no file {}", file_->string()), {}, "check `path:`");
    duck::Connection own(duck.database());
    return with_session(own, Access::Read, work);
  }

  std::string name_;
  OpenSession open_;
  std::optional<fs::path> file_;
};

ConnectorInfo info_of(std::string name, std::vector<OptionSpec> connection_options) {
  using enum project::SinkMode;
  return {
      .name = std::move(name),
      .connection_options = std::move(connection_options),
      .source_options = {{.name = "table", .help = "A table or a view, as `table` or `schema.table`."},
                         {.name = "query", .help = "A query in the database's own SQL, in place of `table`."}},
      .entity_option = "table",
      .capabilities = {
          .source = true, .cursor = true, .modes = {Replace, Append, Merge}, .exactly_once = true, .has_tables = true}};
}

std::vector<OptionSpec> server_options(std::vector<OptionSpec> own) {
  own.insert(own.begin(), {{.name = "url", .secret = true, .help = "All of the options below, as one URL."},
                           {.name = "host", .help = "The server's name or address."},
                           {.name = "port", .kind = Kind::Integer, .help = "The server's port."},
                           {.name = "database", .help = "The database to use."},
                           {.name = "user", .help = "The account to log in as."},
                           {.name = "password", .secret = true, .help = "The account's password."}});
  return own;
}

ConnectorType postgres() {
  const auto specs = server_options(
      {{.name = "sslmode", .help = "disable, allow, prefer, require, verify-ca or verify-full."},
       {.name = "sslrootcert", .path = true, .help = "The certificates that the server's is checked against."},
       {.name = "sslcert", .path = true, .help = "The client's certificate."},
       {.name = "sslkey", .path = true, .help = "The client's key."},
       {.name = "connect_timeout", .kind = Kind::Integer, .help = "Seconds to wait for the server. The default is 10."},
       {.name = "publication", .help = "For `load: changes`: one that exists, in place of Headwater's own."}});
  ConnectorInfo info = info_of("postgres", specs);
  info.source_options.push_back({.name = "load", .help = "all, or changes to follow the server's log."});
  return {std::move(info), [specs](const Options& options) {
            const Options login = postgres_login(options, specs);
            return std::make_unique<DatabaseConnector>("postgres", [login](duck::Connection& duck, Access access) {
              return open_postgres(duck, login, access);
            });
          }};
}

/// DuckDB's extension defaults to `preferred`, which takes any certificate whatever `ssl_ca` says.
void verify_against_ca(Options& login) {
  if (!login.contains("ssl_ca")) return;
  login.emplace("ssl_mode", "verify_ca");
  const std::string mode = lower(login.at("ssl_mode").get<std::string>());
  if (mode != "preferred" && mode != "disabled") return;
  throw Failure(kUnverified, fmt::format("with `ssl_mode: {}`, nothing is checked against `ssl_ca`", mode), {},
                "remove `ssl_mode` to check the server's certificate, or else remove `ssl_ca`");
}

ConnectorType mysql() {
  const auto specs = server_options(
      {{.name = "socket", .path = true, .help = "The server's Unix socket, in place of `host` and `port`."},
       {.name = "ssl_mode", .help = "disabled, preferred, required, verify_ca or verify_identity."},
       {.name = "ssl_ca", .path = true, .help = "The certificates that the server's is checked against."},
       {.name = "ssl_cert", .path = true, .help = "The client's certificate."},
       {.name = "ssl_key", .path = true, .help = "The client's key."}});
  return {info_of("mysql", specs), [specs](const Options& options) {
            Options login = login_of(options, {"mysql", "mariadb"}, specs);
            verify_against_ca(login);
            if (!login.contains("database")) {
              throw Failure(kNoDatabase, "the connection names no database", {}, "add `database:`");
            }
            return std::make_unique<DatabaseConnector>(
                "mysql", [login](duck::Connection& duck, Access access) { return open_mysql(duck, login, access); });
          }};
}

ConnectorType file_database(const std::string& name, decltype(&open_sqlite) open) {
  const OptionSpec path{.name = "path", .required = true, .path = true, .help = "The database's file."};
  return {info_of(name, {path}), [name, open](const Options& options) {
            const auto file = options.at("path").get<std::string>();
            return std::make_unique<DatabaseConnector>(
                name, [file, open](duck::Connection& duck, Access access) { return open(duck, file, access); }, file);
          }};
}

}  // namespace
}  // namespace hw::connect::databases

namespace hw::connect {

std::vector<ConnectorType> database_connectors() {
  using namespace databases;
  return {postgres(), mysql(), file_database("sqlite", open_sqlite), file_database("duckdb", open_duckdb)};
}

}  // namespace hw::connect
