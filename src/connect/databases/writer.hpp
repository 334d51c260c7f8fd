#pragma once

#include "connect/databases/session.hpp"

namespace hw::connect::databases {

/// As `Connector::describe_destination`.
std::optional<Columns> describe_sink(Session& session, const project::SinkSpec& sink, const Columns& offered);

/// Writes in one transaction of the database, and creates a table that is absent.
void write_sink(Session& session, const WriteRequest& request);

/// As `Connector::appended_keys`.
std::vector<std::string> ledger_keys(Session& session, const std::string& entity);

/// Drops a table, with what the ledger has on it.
void drop_entity(Session& session, const std::string& entity);

}  // namespace hw::connect::databases
