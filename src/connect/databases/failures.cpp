#include "connect/databases/failures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "connect/connector.hpp"

namespace hw::connect::databases {
namespace {

const Code kRefused{"HW0545", "the database refused",
                    "The database would not do what a source or a sink asked, and the message is its own. The usual "
                    "causes are a wrong password, a missing privilege, or a row that breaks a constraint. Nothing of "
                    "the write was kept."};
const Code kUnavailable{"HW0546", "the database is unavailable",
                        "The connection could not be made or was lost, or another client held a lock. A run tries "
                        "again a few times. A delivery that still fails is owed at the next run."};
const Code kValue{"HW0547", "a value would change on its way to or from a database",
                  "A value has no exact equal on the other side: a NUMERIC with more digits than its DECIMAL, a zero "
                  "date, text in a SQLite column of numbers, a fraction of a second that the column drops. For a "
                  "source, declare a type that holds it under `columns:`, or convert it in a `query:`. For a sink, "
                  "convert it in the model."};
const Code kNoType{"HW0548", "the database has no type for a column",
                   "A sink's table is created with a type that holds each column exactly, or else with text or JSON. "
                   "This column's type has no exact form of either."};

/// DuckDB's extensions pass on no error codes, so the wording has to do.
constexpr std::string_view kTransientPhrases[] = {
    // any connection
    "connection refused", "connection reset", "connection timed out", "broken pipe", "no route to host",
    "network is unreachable", "temporary failure in name resolution", "eof detected", "unexpected eof",
    // PostgreSQL
    "server closed the connection", "no connection to the server", "connection not open", "timeout expired",
    "terminating connection", "the database system is", "too many clients", "connection slots are reserved",
    "too many connections", "deadlock detected", "could not serialize access", "lock timeout", "conflict with recovery",
    "could not send data to server", "could not receive data from server", "error during pqputcopy",
    "connection has been closed unexpectedly", "is active for pid",
    // MySQL and MariaDB
    "can't connect to", "has gone away", "lost connection to", "deadlock found", "lock wait timeout",
    "shutdown in progress", "connection was killed", "tls/ssl error: connection", "got an error reading communication",
    // SQLite and DuckDB
    "database is locked", "database table is locked", "could not set lock on file",
    // An earlier attempt at the same append committed while this one waited.
    "_headwater_deliveries_pkey"};

}  // namespace

std::string without_statement(std::string_view message) {
  for (const std::string_view start : {"ERROR:  ", "connection to server at ", "connection to server on "}) {
    if (const auto at = message.find(start); at != std::string_view::npos) {
      message.remove_prefix(at + (start.starts_with("ERROR") ? start.size() : 0));
      // A LINE shows the statement that Headwater wrote around the user's.
      return std::string(trim(message.substr(0, message.find("\nLINE "))));
    }
  }
  if (message.starts_with("PREPARE error") && message.ends_with('"')) message.remove_suffix(1);
  if (message.starts_with("Failed to") || message.starts_with("PREPARE error")) {
    if (const auto at = message.rfind("\": "); at != std::string_view::npos) message.remove_prefix(at + 3);
  }
  return std::string(trim(message.substr(0, message.find("\n* SET "))));
}

bool is_transient(std::string_view message) {
  const std::string text = lower(message);
  return std::ranges::any_of(kTransientPhrases, [&](auto phrase) { return text.find(phrase) != std::string::npos; });
}

void throw_classified(const duck::QueryFailure& failure, std::string_view connector) {
  const std::string& whole = failure.error.message;
  const std::string message = without_statement(whole);
  if (whole.starts_with("column `") || failure.error.type == "mismatch type") throw Failure(kValue, message);
  if (is_transient(message)) throw TransientFailure(kUnavailable, fmt::format("{}: {}", connector, message));
  throw Failure(kRefused, fmt::format("{}: {}", connector, message));
}

void throw_unsupported(const Column& column, std::string_view connector) {
  throw Failure(kNoType,
                fmt::format("`{}` is {}, which {} cannot hold", column.name, to_string(column.type), connector), {},
                "cast it to JSON in the model");
}

}  // namespace hw::connect::databases
