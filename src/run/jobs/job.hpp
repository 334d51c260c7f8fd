#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "connect/connector.hpp"
#include "lake/lake.hpp"

namespace hw::run {

/// Work that runs on a thread of its own beside the writer, and sees only committed data.
/// One that throws a `connect::TransientFailure` is started again, with the next attempt number.
struct JobContext {
  const project::Project& project;
  const analysis::Analysis& analysis;
  project::NodeId node;
  /// Read-only, and only for naming tables.
  const lake::Lake& lake;
  /// The job's own connection. In its SQL, `schema.table` is what a model would read.
  duck::Connection& duck;
  connect::Attempt attempt;
  /// Shows a warning or a note.
  std::function<void(Diagnostic)> report;
};

/// Rows for the writer, which applies the node's casts, strategy and tests to them.
struct Extracted {
  /// A query that the writer can run more than once. It has the columns of the node's binding, by name.
  /// Nothing where there is nothing new to write.
  std::optional<duck::Sql> rows;
  /// Parquet files that the lake takes over. `rows` then reads them, and has the stored columns already.
  std::optional<std::vector<std::string>> files;
  /// Equal versions mean equal rows, so the write is skipped. Nothing where that cannot be known.
  std::optional<Hash> version;
  /// Adds the job's own bookkeeping rows, in the transaction that writes the data. It may be called again.
  std::function<void(lake::Lake&, const lake::WriteRecord&)> record;
  std::shared_ptr<void> keep_alive;
  /// A condition on the stored rows that go before these are written.
  std::optional<duck::Sql> superseded;
  /// Where a source gave only the rows from the cursor on: how many it has in all.
  std::optional<std::int64_t> source_rows;
  bool may_be_collated = false;
};

/// The other sources on a source's connection that the run loads, each with its `ReadRequest::state`.
using CompanionStates = std::map<project::NodeId, std::optional<std::string>>;

/// Takes the columns that a source gives to just those that the run was checked with. Throws where it has changed
/// since.
Assignments checked_columns(const Columns& columns, const project::Node& node, const analysis::NodeAnalysis& analysed);

/// `stored` is the table that the rows will be added to. Null where the write starts from nothing.
Extracted extract_source(const JobContext& context, const lake::StoredTable* stored, const CompanionStates& companions);

/// `Extracted::version` of a source, without reading its rows, for `status` and `--dry-run`.
std::optional<Hash> peek_source_version(duck::Connection& duck, const project::Project& project, project::NodeId source,
                                        const lake::StoredTable* stored);

}  // namespace hw::run
