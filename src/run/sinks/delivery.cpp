#include "run/sinks/delivery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/outside/sinks.hpp"
#include "base/text.hpp"
#include "connect/registry.hpp"
#include "duck/convert.hpp"
#include "lake/changes.hpp"
#include "lake/row_checks.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;
using project::SinkMode;

const Code kRepeatedKey{"HW0570", "a merge sink's key is not unique",
                        "A merge keeps one row for each key, so it refuses a table in which two rows share one. "
                        "Nothing was sent. The delivery that follows a corrected build takes this one's place."};
const Code kExpired{
    "HW0571", "a snapshot that a sink needs has expired",
    "A delivery is the difference between two snapshots of its table. `vacuum` keeps those of "
    "deliveries that are owed, and the last one that a sink was sent while its table is ahead of it. It "
    "keeps none for a sink that is not in the project, and `erase` and other programs keep none."};

const Code kUnknownContent{
    "HW1307", "Headwater cannot know what an append sink holds",
    "An append sends the difference from what the sink was last sent. That is unknown once an older catalog has been "
    "restored, or that snapshot has expired while the table went on. Sending could repeat rows and skipping could "
    "lose some, so the delivery stays owed until you choose. Nothing was sent."};

Failure unknown_content(const lake::Delivery& delivery, const std::string& reason) {
  Diagnostic problem = error(
      kUnknownContent, fmt::format("what {} {} holds is not known: {}", delivery.connection, delivery.entity, reason),
      {}, "look at the destination, choose one of these, and run again");
  problem.notes = {
      "to make it equal the table, and lose any row that only it has: run once with `mode=replace`",
      fmt::format("to send these rows, though it may have some of them: headwater deliveries --send {}", delivery.key),
      fmt::format("to take it that it has them, and send only later ones: headwater deliveries --skip {}",
                  delivery.key)};
  return Failure(std::move(problem));
}

/// The sink as it is written now, in the mode in which the delivery was owed.
project::SinkSpec sink_of(const project::Node& node, const lake::Delivery& delivery) {
  project::SinkSpec sink = *std::ranges::find_if(node.sinks, [&](const project::SinkSpec& own) {
    return lake::sink_id(own.connection, own.entity) == delivery.sink();
  });
  sink.mode = delivery.mode;
  sink.key = delivery.key_columns;
  return sink;
}

/// One attempt at one delivery.
class Sender {
 public:
  Sender(const JobContext& context, const lake::Delivery& delivery, const lake::Lake& lake, duck::Connection& duck)
      : node_(context.project.nodes[context.node]),
        analysed_(context.analysis.nodes[context.node]),
        delivery_(delivery),
        lake_(lake),
        duck_(duck),
        changes_(lake, duck, {delivery.table, delivery.snapshot}),
        request_{.sink = sink_of(node_, delivery), .delivery_key = delivery.key, .attempt = context.attempt} {}

  std::int64_t send(const connect::ConnectorInfo& info, connect::Connector& connector) {
    request_.columns = described_columns();
    analysis::check_sink_options(request_.sink, info, request_.columns);
    const auto destination = connector.describe_destination(duck_, request_.sink, request_.columns);
    const bool absent = !destination && info.capabilities.has_tables;
    if (delivery_.mode == SinkMode::Append) refuse_unknown_content(connector);
    select_rows(absent);
    const std::int64_t rows = duck_.integer(sql("SELECT count(*) FROM ({})", request_.rows));
    if (rows == 0 && !request_.deleted_keys && !delivery_.bases.empty() && !absent) return 0;
    if (delivery_.mode == SinkMode::Merge) refuse_repeats_in_table();
    if (destination) fit_to(*destination);
    request_.row_count = rows;
    connector.write(duck_, request_);
    return rows;
  }

 private:
  void refuse_unknown_content(connect::Connector& connector) const {
    const lake::SinkRecord record = lake::read_sink_record(lake_, duck_, delivery_);
    if (record.is_confirmed) return;
    if (delivery_.has_gap) {
      throw unknown_content(delivery_,
                            fmt::format("{} was written without it, and the snapshot that it was last sent has expired",
                                        delivery_.table.str()));
    }
    if (const auto reason = lake::reason_to_doubt(delivery_.key, record, connector.appended_keys(duck_, request_.sink)))
      throw unknown_content(delivery_, *reason);
  }

  /// The snapshot's columns, with the nullability and the lengths that only the analysis knows.
  [[nodiscard]] Columns described_columns() const {
    Columns columns = changes_.columns();
    for (auto& column : columns) {
      const Column* known = find_column(analysed_.columns, column.name);
      if (known == nullptr || known->type.id != column.type.id) continue;
      column.nullable = known->nullable;
      if (column.type.id == TypeId::Varchar) column.type.width = known->type.width;
    }
    return columns;
  }

  [[nodiscard]] Columns key_columns() const {
    Columns key;
    for (const auto& name : request_.sink.key) key.push_back(*find_column(changes_.columns(), name));
    return key;
  }

  void select_rows(bool absent) {
    request_.rows = changes_.all_rows();
    if (delivery_.mode == SinkMode::Append) request_.rows = changes_.added_rows(delivery_.bases);
    if (delivery_.mode != SinkMode::Merge || absent) return;
    if (!delivery_.whole) request_.rows = changes_.changed_rows(delivery_.bases);
    request_.deleted_keys = changes_.removed_keys(delivery_.bases, key_columns());
  }

  void refuse_repeats(const Sql& rows) const {
    const Sql key = duck::identifiers(request_.sink.key);
    const auto repeats = duck_.query(
        sql("SELECT CAST(row({0}) AS VARCHAR), count(*) FROM ({1}) GROUP BY {0} HAVING count(*) > 1 ORDER BY 1 LIMIT 1",
            key, rows));
    if (repeats.rows.empty()) return;
    throw Failure(kRepeatedKey,
                  fmt::format("{} of {} have the key {} = {}", count_of(repeats.rows[0].integer(1), "row"),
                              delivery_.table.str(), quoted_list(request_.sink.key), repeats.rows[0].text(0)),
                  request_.sink.span, "give the sink a key that is unique, or remove the repeats in the model");
  }

  /// A changed row may share its key with one that did not change.
  void refuse_repeats_in_table() const {
    const auto* merge = std::get_if<project::strategy::Merge>(&node_.write.strategy.value);
    const auto in_key = [&](const std::string& name) { return contains_name(request_.sink.key, name); };
    if (merge != nullptr && std::ranges::all_of(merge->key, in_key)) return;
    if (request_.rows.text() == changes_.all_rows().text()) return refuse_repeats(request_.rows);
    refuse_repeats(sql("SELECT * FROM ({}) a SEMI JOIN ({}) b ON {}", changes_.all_rows(), request_.rows,
                       lake::same_values(request_.sink.key, "a", "b")));
  }

  /// An append may still be owed from before the model and its destination both gained or lost a column.
  void follow_schema_change(const Columns& destination) {
    if (analysed_.columns.empty() || column_names(analysed_.columns) == column_names(request_.columns)) return;
    Columns& columns = request_.columns;
    std::erase_if(columns, [&](const Column& column) {
      return find_column(analysed_.columns, column.name) == nullptr && find_column(destination, column.name) == nullptr;
    });
    std::vector<Sql> values;
    for (const auto& column : columns) values.push_back(to_sql(Identifier{column.name}));
    for (const auto& column : destination) {
      if (find_column(columns, column.name) != nullptr || find_column(analysed_.columns, column.name) == nullptr)
        continue;
      values.push_back(sql("CAST(NULL AS {}) AS {}", column.type, Identifier{column.name}));
      columns.push_back({column.name, column.type});
    }
    request_.rows = sql("SELECT {} FROM ({})", duck::join(values), request_.rows);
  }

  void fit_to(const Columns& destination) {
    if (delivery_.mode == SinkMode::Append) follow_schema_change(destination);
    Diagnostics problems;
    auto assignments = analysis::check_write({node_, request_.columns, analysed_.binding.get()},
                                             analysis::sink_destination(request_.sink, destination), problems);
    if (!assignments) {
      for (std::size_t i = 1; i < problems.size(); ++i) problems.front().notes.push_back(problems[i].message);
      throw Failure(problems.front());
    }
    request_.rows = duck::convert_query(request_.rows, *assignments);
    request_.columns = destination;
    if (delivery_.mode == SinkMode::Merge) fit_keys(*assignments);
  }

  void fit_keys(const Assignments& assignments) {
    Assignments key;
    for (const auto& name : request_.sink.key) {
      key.push_back(*std::ranges::find_if(assignments, [&](const Assignment& a) { return iequals(a.to.name, name); }));
      key.back().in_place = false;
    }
    if (request_.deleted_keys) request_.deleted_keys = duck::convert_query(*request_.deleted_keys, key);
    const auto keeps_apart = [](const Assignment& a) {
      return types_match(a.from.type, a.to.type) || holds_every_value(a.from.type, a.to.type);
    };
    if (std::ranges::all_of(key, keeps_apart)) return;
    // A cast can make two keys one, as with '1' and '01'.
    const Sql present = duck::convert_query(changes_.all_rows(), key);
    refuse_repeats(present);
    if (request_.deleted_keys) request_.deleted_keys = sql("({}) EXCEPT ({})", *request_.deleted_keys, present);
  }

  const project::Node& node_;
  const analysis::NodeAnalysis& analysed_;
  const lake::Delivery& delivery_;
  const lake::Lake& lake_;
  duck::Connection& duck_;
  lake::Changes changes_;
  connect::WriteRequest request_;
};

void check_snapshots(const JobContext& context, const lake::Delivery& delivery, const Span& span) {
  const std::string sink = delivery.connection + " " + delivery.entity;
  if (delivery.snapshot == 0) {
    throw Failure(kExpired, fmt::format("the snapshot of {} that {} is owed has expired", delivery.table.str(), sink),
                  span, fmt::format("give it up with `headwater deliveries --skip {}`", delivery.key));
  }
  if (!delivery.has_gap || delivery.mode != SinkMode::Merge) return;
  context.report(warning(
      kExpired,
      fmt::format(
          "{} was written without {}, and the snapshots have expired, so keys that left it meanwhile are not deleted",
          delivery.table.str(), sink),
      span, "run once with `mode=replace` to bring the destination up to date"));
}

}  // namespace

std::int64_t deliver(const JobContext& context, const lake::Delivery& delivery) {
  const project::Project& project = context.project;
  const Span span = sink_of(project.nodes[context.node], delivery).span;
  try {
    check_snapshots(context, delivery, span);
    const auto& connection = connect::find_connection(project, delivery.connection, span);
    const connect::ConnectorInfo info = connect::connector_type(project, connection).info;
    const auto connector = connect::open_connection(project, connection);
    if (info.name != "postgres") return Sender(context, delivery, context.lake, context.duck).send(info, *connector);
    // DuckDB takes a PostgreSQL connection that breaks during a COPY for a fault of its own, and shuts the whole
    // instance down. That must not be the writer's.
    const auto own = lake::Lake::open(project);
    return Sender(context, delivery, *own, own->connection()).send(info, *connector);
  } catch (Failure& failure) {
    if (!failure.diagnostic.span.file) failure.diagnostic.span = span;
    throw;
  }
}

}  // namespace hw::run
