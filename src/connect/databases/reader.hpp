#pragma once

#include "connect/databases/session.hpp"
#include "types/assignment.hpp"

namespace hw::connect::databases {

/// "table" or "schema.table". Throws a Failure for anything else.
RelationName parse_table_name(Session& session, const std::string& text);

/// Every column of a source, each in the type that `read_source` gives it.
Columns describe_source(Session& session, const ReadRequest& request);

/// Those of them that are loaded.
Selection select_wanted(Session& session, const ReadRequest& request);

/// Goes straight to the declared column where that is always allowed, so that the lake can take the staged file as
/// it is. Any other difference is left for the typed-write rules to report.
Assignment to_stored(const Column& column, const Columns& contract);

/// Copies the rows to a Parquet file in the attempt's staging folder. The scan reads that file, so it outlives the
/// session.
Scan stage_selection(Session& session, const Selection& selection, const ReadRequest& request);

/// The same for a source's rows, as of one moment.
Scan read_source(Session& session, const ReadRequest& request);

}  // namespace hw::connect::databases
