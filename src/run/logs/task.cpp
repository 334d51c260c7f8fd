#include "run/logs/task.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lake/difference.hpp"
#include "run/write/admission.hpp"

namespace hw::run {
namespace {

using connect::change_log::fact;

std::set<std::string> project_facts(const Context& context, NodeId id) {
  std::set<std::string> facts{fact(context.analysed(id).logic.hex()), fact(context.project.settings.timezone)};
  for (const auto& [from, to, mode, in_place, stored] : context.analysed(id).assignments)
    facts.insert(fact(fmt::format("{} {} {} {}", to.name, to_string(to.type), to.nullable, to_string(mode))));
  // Rows that were kept out come back only with a new copy.
  for (const auto& restriction : restrictions(context, id)) facts.insert(fact(restriction));
  return facts;
}

/// Whether the table has the first of these columns, and lacks only nullable ones.
bool can_extend(const lake::StoredTable& table, const Columns& columns) {
  if (table.columns.size() > columns.size() || !lake::can_compare(columns) || find_column(columns, "rowid") != nullptr)
    return false;
  const auto added = columns.begin() + std::ssize(table.columns);
  return lake::can_edit(table, {columns.begin(), added}) &&
         std::all_of(added, columns.end(), std::mem_fn(&Column::nullable));
}

}  // namespace

std::map<std::string, std::vector<NodeId>> log_sources(const project::Project& project) {
  std::map<std::string, std::vector<NodeId>> sources;
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    const project::Node& node = project.nodes[id];
    if (node.write.traits().follows_log) sources[std::get<project::Source>(node.body).connection.value].push_back(id);
  }
  return sources;
}

LogTask plan_log_task(const Context& context, const std::string& connection, const lake::LogPositions& positions) {
  LogTask task{connection};
  const auto all = log_sources(context.project);
  for (const NodeId id : all.at(connection)) {
    LogSource& source = task.sources.emplace_back(
        LogSource{.node = id,
                  .is_refreshed = context.options.full_refresh[id],
                  .facts = project_facts(context, id),
                  .admitted = admitted(context, id, duck::sql("FROM temp.main.{}", kFreshRows)),
                  .is_restricted = is_restricted(context, id)});
    const lake::StoredTable* stored = context.journal.state().find(context.node(id).name);
    if (stored == nullptr || !stored->last || stored->changed_outside || stored->last->fingerprint.options.empty() ||
        !can_extend(*stored, context.analysed(id).table_columns)) {
      continue;
    }
    if (const auto mark = connect::change_log::parse_mark(lake::latest_mark(positions, *stored->last))) {
      source.stored = *stored;
      source.mark = *mark;
    }
  }
  return task;
}

connect::change_log::LoggedTable inspect_source(connect::change_log::Server& server, const LogSource& source,
                                                const analysis::OpenSource& open) {
  auto table = connect::change_log::inspect_table(server.session(), open.request);
  table.mark.facts.insert(source.facts.begin(), source.facts.end());
  return table;
}

}  // namespace hw::run
