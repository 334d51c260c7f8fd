#pragma once

#include "analysis/analysis.hpp"
#include "analysis/writes/write_check.hpp"
#include "connect/connector.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// Checks each sink of a Bound node: its connection, the connector's capabilities, and the destination's columns.
void check_sinks(duck::Connection& duck, const project::Project& project, NodeId node, const NodeAnalysis& analysed,
                 const AnalysisOptions& options, Diagnostics& diagnostics);

/// Throws a Failure where the connector cannot do what the sink asks, or the sink names a column that is not there.
void check_sink_options(const project::SinkSpec& sink, const connect::ConnectorInfo& connector, const Columns& columns);

/// A sink's destination, for `check_write`.
Destination sink_destination(const project::SinkSpec& sink, Columns columns);

}  // namespace hw::analysis
