#include "run/pull.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "analysis/analyser.hpp"
#include "analysis/outside/sources.hpp"
#include "connect/registry.hpp"
#include "project/config_reader.hpp"
#include "project/recorded_schemas.hpp"

namespace hw::run {
namespace {

const Code kUnknownColumns{"HW0070", "a sink cannot be recorded",
                           "Which of a destination's columns matter depends on those that the table offers, and an "
                           "error in its model, or upstream of it, keeps them unknown."};

using Section = std::map<std::string, Columns>;

/// The columns that bind the node's next write, if any do.
const Columns* kept_columns(const project::Node& node, const lake::LakeState& lake) {
  if (!project::keeps_rows(node.write.strategy.value)) return nullptr;
  const lake::StoredTable* table = lake.find(node.name);
  if (table == nullptr && node.write.renamed_from) table = lake.find(node.write.renamed_from->value);
  return table == nullptr || table->is_view || table->columns.empty() ? nullptr : &table->columns;
}

/// What a destination requires depends on the columns that it is offered, so the project is analysed first, on
/// the sources just pulled.
void pull_sinks(duck::Connection& duck, project::Project project, project::RecordedSchemas& schemas,
                Diagnostics& diagnostics) {
  project.recorded = schemas;
  const auto analysis = analysis::analyse(project, {.outside = analysis::Outside::Offline});
  std::map<std::string, std::unique_ptr<connect::Connector>> connectors;
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const analysis::NodeAnalysis& offered = analysis.nodes[id];
    for (const auto& sink : project.nodes[id].sinks) {
      const bool described = project::attempt(diagnostics, [&] {
        if (offered.state == analysis::NodeState::Broken || offered.state == analysis::NodeState::Blocked) {
          throw Failure(kUnknownColumns, fmt::format("the columns of {} are not known", project.nodes[id].name.str()),
                        sink.span, "fix the errors that `headwater check` reports, then pull again");
        }
        auto& connector = connectors[sink.connection];
        if (!connector) {
          connector = connect::open_connection(project, connect::find_connection(project, sink.connection, sink.span));
        }
        schemas.sinks[project::recorded_key(sink)] =
            connector->describe_destination(duck, sink, offered.columns).value_or(Columns());
      });
      if (!described && !diagnostics.back().span.file) diagnostics.back().span = sink.span;
    }
  }
}

void add_changes(const std::string& kind, const Section& before, const Section& after,
                 std::vector<RecordedChange>& changes) {
  for (const auto& [name, columns] : after) {
    const auto old = before.find(name);
    if (old == before.end()) {
      changes.push_back({kind, name, "added"});
    } else if (auto detail = project::column_differences(old->second, columns); !detail.empty()) {
      changes.push_back({kind, name, "changed", std::move(detail)});
    }
  }
  for (const auto& [name, columns] : before) {
    if (!after.contains(name)) changes.push_back({kind, name, "removed"});
  }
}

}  // namespace

project::RecordedSchemas pull_schemas(const project::Project& project, const lake::LakeState* lake,
                                      Diagnostics& diagnostics) {
  project::RecordedSchemas schemas{.target = project.settings.target.name};
  duck::Connection duck{duck::Database({.timezone = project.settings.timezone})};
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    const std::string key = node.name.key();
    if (std::holds_alternative<project::Source>(node.body)) {
      const analysis::AnalysisOptions live{.lake = lake, .outside = analysis::Outside::Live};
      if (auto columns = analysis::describe_source(duck, project, id, live, diagnostics))
        schemas.sources[key] = *columns;
    }
    if (lake != nullptr) {
      if (const Columns* columns = kept_columns(node, *lake)) schemas.tables[key] = *columns;
    } else if (project::keeps_rows(node.write.strategy.value) && project.recorded.tables.contains(key)) {
      schemas.tables[key] = project.recorded.tables.at(key);
    }
  }
  const auto has_sinks = [](const project::Node& node) { return !node.sinks.empty(); };
  if (!has_errors(diagnostics) && std::ranges::any_of(project.nodes, has_sinks))
    pull_sinks(duck, project, schemas, diagnostics);
  return schemas;
}

std::vector<RecordedChange> recorded_changes(const project::RecordedSchemas& before,
                                             const project::RecordedSchemas& after) {
  std::vector<RecordedChange> changes;
  add_changes("source", before.sources, after.sources, changes);
  add_changes("sink", before.sinks, after.sinks, changes);
  add_changes("table", before.tables, after.tables, changes);
  return changes;
}

Diagnostics outdated_schemas(const Context& context) {
  const project::Project& project = context.project;
  Diagnostics warnings;
  const project::RecordedSchemas& recorded = project.recorded;
  if (!recorded.target) return warnings;
  const auto compare = [&](const Section& section, const std::string& key, const Columns* now, const Span& span) {
    const auto old = section.find(key);
    if (old == section.end()) {
      warnings.push_back(project::outdated_warning(project, fmt::format("{} is not in it", key), span));
    } else if (const auto detail = project::column_differences(old->second, now != nullptr ? *now : old->second);
               !detail.empty()) {
      warnings.push_back(project::outdated_warning(project, fmt::format("in {}, {}", key, detail), span));
    }
  };
  for (project::NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    if (std::holds_alternative<project::Source>(node.body)) {
      // Only a source that the run loads was asked. The others have the columns that they are stored with.
      const auto& binding = context.analysed(id).binding;
      compare(recorded.sources, node.name.key(), binding && context.options.selected[id] ? &binding->columns : nullptr,
              node.span);
    }
    for (const auto& sink : node.sinks) compare(recorded.sinks, project::recorded_key(sink), nullptr, sink.span);
    const Columns* kept =
        recorded.target == project.settings.target.name ? kept_columns(node, context.journal.state()) : nullptr;
    if (kept != nullptr) compare(recorded.tables, node.name.key(), kept, node.write.strategy.span);
  }
  return warnings;
}

}  // namespace hw::run
