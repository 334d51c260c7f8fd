#include "analysis/outside/sinks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/registry.hpp"
#include "lake/deliveries.hpp"
#include "project/recorded_schemas.hpp"

namespace hw::analysis {
namespace {

using project::SinkMode;
using project::SinkSpec;

const Code kCapability{"HW0560", "the connector cannot do what a sink asks",
                       "Each connector declares the modes and formats that it writes, and whether it partitions its "
                       "output. `headwater connector ls --json` lists them."};
const Code kSinkColumn{"HW0561", "a sink names a column that it cannot use",
                       "A sink's `key` and `partition_by` name columns of its model, each once. A merge needs a key "
                       "that no two rows share."};
const Code kCalendar{"HW0562", "a sink's calendar path is not usable",
                     "{yyyy}, {MM}, {dd} and {HH} in a sink's path lay out folders by time. They take that time from "
                     "the one DATE or TIMESTAMP column that `partition_by` names."};
const Code kSharedEntity{"HW0563", "two sinks have one destination",
                         "Headwater keeps track of what each destination has been sent, so one model delivers to it. "
                         "Combine the rows in a model, and put the sink there."};
const Code kViewSink{"HW0564", "a view has a sink",
                     "A sink is sent committed, tested rows, and what changed since it was last sent any. A view "
                     "stores no rows, so it has neither."};
const Code kUnchecked{"HW0565", "a sink's destination was not checked",
                      "The columns of the destination were not compared with the model's, because no connection was "
                      "allowed or none could be made. They are compared again before each delivery. `headwater pull` "
                      "records them in schemas.yml, so that a check needs no connection."};

const std::vector<std::string> kCalendarTokens = {"{yyyy}", "{MM}", "{dd}", "{HH}"};

std::string description(const SinkSpec& sink) { return sink.connection + " " + sink.entity; }

void check_columns(const SinkSpec& sink, std::string_view option, const project::Names& names, const Columns& columns) {
  project::Names seen;
  for (const auto& name : names) {
    if (find_column(columns, name) == nullptr) {
      throw Failure(kSinkColumn, fmt::format("`{}` names `{}`, which is not a column of the model", option, name),
                    sink.span,
                    did_you_mean(name, column_names(columns), "the columns are " + quoted_list(column_names(columns))));
    }
    if (contains_name(seen, name)) {
      throw Failure(kSinkColumn, fmt::format("`{}` names `{}` twice", option, name), sink.span, "keep one");
    }
    seen.push_back(name);
  }
}

std::vector<std::string> tokens_in(std::string_view entity) {
  std::vector<std::string> tokens;
  for (auto open = entity.find('{'); open != std::string_view::npos; open = entity.find('{', open + 1)) {
    const auto close = entity.find('}', open);
    if (close != std::string_view::npos) tokens.emplace_back(entity.substr(open, close - open + 1));
  }
  return tokens;
}

bool is_calendar_token(const std::string& token) {
  return std::ranges::find(kCalendarTokens, token) != kCalendarTokens.end();
}

void check_calendar(const SinkSpec& sink, const std::vector<std::string>& tokens, const Columns& columns) {
  if (const auto unknown = std::ranges::find_if_not(tokens, is_calendar_token); unknown != tokens.end()) {
    throw Failure(kCalendar, fmt::format("`{}` is not a calendar token", *unknown), sink.span,
                  "the tokens are " + quoted_list(kCalendarTokens));
  }
  if (sink.partition_by.size() != 1) {
    throw Failure(kCalendar, "a path with calendar tokens needs `partition_by` with exactly one column", sink.span,
                  "name the DATE or TIMESTAMP column that decides each row's folder");
  }
  const Column& column = *find_column(columns, sink.partition_by.front());
  if (column.type.id != TypeId::Date && !is_timestamp(column.type.id)) {
    throw Failure(kCalendar,
                  fmt::format("`{}` is {}, so it cannot fill calendar tokens", column.name, to_string(column.type)),
                  sink.span, "name a DATE or TIMESTAMP column, or take the tokens out of the path");
  }
}

void check_capabilities(const SinkSpec& sink, const connect::ConnectorInfo& connector, bool calendar) {
  const connect::Capabilities& can = connector.capabilities;
  const auto refuse = [&](const std::string& what, const std::string& help) {
    throw Failure(kCapability, fmt::format("the connector `{}` {}", connector.name, what), sink.span, help);
  };
  std::vector<std::string> modes;
  for (const SinkMode mode : can.modes) modes.emplace_back(to_string(mode));
  if (modes.empty()) refuse("is only a source", "deliver to another connection");
  if (!contains_name(modes, to_string(sink.mode))) {
    refuse(fmt::format("has no mode `{}`", to_string(sink.mode)), "it has " + quoted_list(modes));
  }
  if (sink.format && std::ranges::find(can.formats, *sink.format) == can.formats.end()) {
    refuse(fmt::format("has no format `{}`", *sink.format),
           can.formats.empty() ? "remove `format=`"
                               : did_you_mean(*sink.format, can.formats, "it has " + quoted_list(can.formats)));
  }
  if (calendar && !can.calendar_paths) refuse("takes no calendar tokens", "take them out of the name");
  if (!calendar && !sink.partition_by.empty() && !can.partitioning) {
    refuse("does not partition its output", "remove `partition_by=`");
  }
}

void check_model(const project::Node& node, const SinkSpec& sink) {
  const auto& strategy = node.write.strategy.value;
  if (project::traits_of(strategy).is_view()) {
    throw Failure(kViewSink, fmt::format("{} is a view, so it cannot have a sink", node.name.str()), sink.span,
                  "add `-- @materialize table`");
  }
  const auto is_own = [&](const std::string& name) { return contains_name(project::describe(strategy).key, name); };
  if (sink.mode == SinkMode::Merge && project::traits_of(strategy).keeps_history &&
      std::ranges::all_of(sink.key, is_own)) {
    throw Failure(kSinkColumn, fmt::format("{} keeps several versions of each key", node.name.str()), sink.span,
                  "add `valid_from` to the sink's key");
  }
}

/// Of two sinks with one destination, the later one is at fault.
void check_sole_writer(const project::Project& project, NodeId id, const SinkSpec& sink) {
  const std::string destination = lake::sink_id(sink.connection, sink.entity);
  for (NodeId earlier = 0; earlier <= id; ++earlier) {
    for (const auto& other : project.nodes[earlier].sinks) {
      if (&other == &sink) return;
      if (other.connection != sink.connection || lake::sink_id(other.connection, other.entity) != destination) continue;
      throw Failure(kSharedEntity,
                    fmt::format("{} is already a sink of {}", description(sink), project.nodes[earlier].name.str()),
                    sink.span, "combine the rows in one model, or deliver to another name");
    }
  }
}

Diagnostic unchecked(Severity severity, const SinkSpec& sink, const std::string& why, std::string help) {
  return {&kUnchecked, severity, fmt::format("the columns of {} were not checked: {}", description(sink), why),
          sink.span, std::move(help)};
}

/// Nothing where the destination takes any columns, or they cannot be found out now.
std::optional<Columns> destination_columns(duck::Connection& duck, const project::Project& project, NodeId id,
                                           const SinkSpec& sink, const Columns& offered, const AnalysisOptions& options,
                                           Diagnostics& diagnostics) {
  const bool selected = options.selected.empty() || options.selected[id];
  const bool live = options.outside == Outside::Live && selected && project.settings.target.sinks;
  const auto recorded = project.recorded.sinks.find(project::recorded_key(sink));
  if (!live && recorded != project.recorded.sinks.end()) {
    if (recorded->second.empty()) return std::nullopt;
    // Whether the connector adds columns to a table that it replaces is asked before the delivery.
    Columns columns = recorded->second;
    for (const auto& column : sink.mode == SinkMode::Replace ? offered : Columns()) {
      if (find_column(columns, column.name) == nullptr) columns.push_back({column.name, column.type});
    }
    return columns;
  }
  if (!selected) return std::nullopt;
  if (options.outside == Outside::Offline) {
    diagnostics.push_back(unchecked(Severity::Note, sink, "this check is offline", "`headwater pull` records them"));
    return std::nullopt;
  }
  try {
    const auto connector =
        connect::open_connection(project, connect::find_connection(project, sink.connection, sink.span));
    auto columns = connector->describe_destination(duck, sink, offered);
    project::check_recorded_sink(project, sink, columns, diagnostics);
    return columns;
  } catch (const Failure& failure) {
    throw_if_interrupted();
    // A destination that is down, or that this target never delivers to, does not keep the model from being built.
    if (project.settings.target.sinks && dynamic_cast<const connect::TransientFailure*>(&failure) == nullptr) throw;
    diagnostics.push_back(unchecked(Severity::Warning, sink, failure.what(), failure.diagnostic.help));
    return std::nullopt;
  }
}

}  // namespace

void check_sink_options(const SinkSpec& sink, const connect::ConnectorInfo& connector, const Columns& columns) {
  const auto tokens = tokens_in(sink.entity);
  const bool calendar =
      connector.capabilities.calendar_paths ? !tokens.empty() : std::ranges::any_of(tokens, is_calendar_token);
  check_capabilities(sink, connector, calendar);
  check_columns(sink, "key", sink.key, columns);
  check_columns(sink, "partition_by", sink.partition_by, columns);
  if (calendar) check_calendar(sink, tokens, columns);
}

Destination sink_destination(const SinkSpec& sink, Columns columns) {
  return {description(sink), std::move(columns), sink.cast, sink.span, true};
}

void check_sinks(duck::Connection& duck, const project::Project& project, NodeId id, const NodeAnalysis& analysed,
                 const AnalysisOptions& options, Diagnostics& diagnostics) {
  const project::Node& node = project.nodes[id];
  for (const auto& sink : node.sinks) {
    try {
      const auto& connection = connect::find_connection(project, sink.connection, sink.span);
      check_sink_options(sink, connect::connector_type(project, connection).info, analysed.columns);
      check_model(node, sink);
      check_sole_writer(project, id, sink);
      if (auto columns = destination_columns(duck, project, id, sink, analysed.columns, options, diagnostics)) {
        check_write({node, analysed.columns, analysed.binding.get()}, sink_destination(sink, std::move(*columns)),
                    diagnostics);
      }
    } catch (const Failure& failure) {
      throw_if_interrupted();
      diagnostics.push_back(to_diagnostic(failure, sink.span));
    }
  }
}

}  // namespace hw::analysis
