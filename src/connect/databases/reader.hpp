#pragma once

#include "connect/databases/session.hpp"

namespace hw::connect::databases {

/// "table" or "schema.table". Throws a Failure for anything else.
RelationName parse_table_name(Session& session, const std::string& text);

/// Every column of a source, each in the type that `read_source` gives it.
Columns describe_source(Session& session, const ReadRequest& request);

/// Copies the rows, as of one moment, to a Parquet file in the attempt's staging folder. The scan reads that file, so
/// it outlives the session.
Scan read_source(Session& session, const ReadRequest& request);

}  // namespace hw::connect::databases
