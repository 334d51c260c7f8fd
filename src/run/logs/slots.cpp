#include "run/logs/slots.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/shell.hpp"
#include "connect/databases/failures.hpp"
#include "run/logs/task.hpp"

namespace hw::run {
namespace {

using connect::change_log::Server;

const Code kNotReleased{"HW2010", "a replication slot was not advanced",
                        "The rows and their position are committed, so nothing is lost or repeated. The server keeps "
                        "its log until a later run advances the slot."};

const Code kAbandonedSlot{"HW2011", "a replication slot is no longer read",
                          "PostgreSQL keeps all of its log from a slot's position on, until its disk is full. "
                          "`headwater slots --drop CONNECTION` removes a slot that no source needs any more."};

/// One segment of the log. Reading past less than this frees nothing.
constexpr std::int64_t kLagWorthReleasing = std::int64_t{16} << 20U;

template <class Work>
auto on_server(const project::Project& project, const lake::Lake& lake, const std::string& connection,
               const Work& work) {
  try {
    Server server(lake.connect().database(), project, connection, lake.id());
    return work(server);
  } catch (const duck::QueryFailure& failure) {
    connect::databases::throw_classified(failure, "postgres");
  }
}

bool is_quiet(Server& server, const project::Project& project, const LogTask& task) {
  const auto slot = server.slot();
  if (!slot || slot->is_lost || slot->lag_bytes >= kLagWorthReleasing) return false;
  const auto can_go_on = [&](const LogSource& source) {
    return source.stored && !source.is_refreshed && slot->confirmed <= source.mark.position;
  };
  if (!std::ranges::all_of(task.sources, can_go_on) || server.has_news()) return false;
  // What ALTER TABLE does is not among the slot's messages.
  return slot->lag_bytes == 0 || std::ranges::all_of(task.sources, [&](const LogSource& source) {
           auto table = inspect_source(server, source, {project, project.nodes[source.node], nullptr});
           server.note_publication(table);
           table.mark.position = source.mark.position;
           return table.mark == source.mark;
         });
}

std::set<std::string> recorded_connections(const lake::Lake& lake) {
  std::set<std::string> connections;
  for (const auto& [key, position] : lake::read_log_positions(lake)) connections.insert(position.connection);
  return connections;
}

void forget_connection(lake::LogPositions& positions, const std::string& connection) {
  std::erase_if(positions, [&](const auto& entry) { return entry.second.connection == connection; });
}

bool is_postgres(const project::Project& project, const std::string& connection) {
  const auto found = project.settings.connections.find(connection);
  return found != project.settings.connections.end() && found->second.connector.value == "postgres";
}

}  // namespace

Diagnostics release_log(const Context& context, lake::Lake& lake, const std::string& connection,
                        const LogBatch& batch) {
  try {
    lake::LogPositions positions = lake::read_log_positions(lake);
    forget_connection(positions, connection);
    for (const auto& [id, rows] : batch.tables)
      positions[lake::position_key(*context.journal.committed(context.node(id).name)->last)] = {connection, rows.mark};
    lake::write_log_positions(lake, positions);
    on_server(context.project, lake, connection, [&](Server& server) { server.advance(batch.end); });
    return {};
  } catch (const Failure& failure) {
    throw_if_interrupted();
    return {warning(kNotReleased, fmt::format("the slot of `{}` was not advanced: {}", connection, failure.what()))};
  }
}

std::set<NodeId> quiet_sources(const Context& context, const lake::Lake& lake) {
  std::set<NodeId> quiet;
  for (const auto& [connection, ids] : log_sources(context.project)) {
    const auto can_ask = [&](NodeId id) { return context.options.selected[id] && context.is_sound(id); };
    if (!std::ranges::all_of(ids, can_ask)) continue;
    try {
      const LogTask task = plan_log_task(context, connection, lake::read_log_positions(lake));
      const auto is_as_planned = [](const LogSource& source) {
        return std::ranges::includes(source.mark.facts, source.facts);
      };
      if (std::ranges::all_of(task.sources, is_as_planned) &&
          on_server(context.project, lake, connection,
                    [&](Server& server) { return is_quiet(server, context.project, task); })) {
        quiet.insert(ids.begin(), ids.end());
      }
    } catch (const Failure&) {
      throw_if_interrupted();  // loading them will fail too, and say why
    }
  }
  return quiet;
}

std::vector<SlotState> slot_states(const project::Project& project, const lake::Lake& lake) {
  std::set<std::string> connections = recorded_connections(lake);
  for (const auto& [connection, ids] : log_sources(project)) connections.insert(connection);
  std::vector<SlotState> states;
  for (const auto& connection : connections) {
    SlotState& state =
        states.emplace_back(SlotState{connection, connect::change_log::slot_name(lake.id(), connection)});
    try {
      const auto slot = on_server(project, lake, connection, [](Server& server) { return server.slot(); });
      state.state = !slot ? "absent" : slot->is_lost ? "lost" : "ready";
      if (!slot || slot->is_lost) continue;
      state.lag_bytes = slot->lag_bytes;
      state.retained_bytes = slot->retained_bytes;
    } catch (const Failure& failure) {
      throw_if_interrupted();
      state.state = "unknown";
      state.error = failure.what();
    }
  }
  return states;
}

Diagnostics abandoned_slots(const project::Project& project, const lake::Lake& lake) {
  Diagnostics warnings;
  const auto used = log_sources(project);
  for (const auto& connection : recorded_connections(lake)) {
    if (used.contains(connection)) continue;
    warnings.push_back(
        warning(kAbandonedSlot,
                fmt::format("no source reads the slot {} of `{}` any more, and the server keeps its log for it",
                            connect::change_log::slot_name(lake.id(), connection), connection),
                {}, fmt::format("headwater slots --drop {}", shell_word(connection))));
  }
  return warnings;
}

void drop_slot(const project::Project& project, lake::Lake& lake, const std::string& connection) {
  lake::LogPositions positions = lake::read_log_positions(lake);
  forget_connection(positions, connection);
  const bool is_reachable = is_postgres(project, connection);
  if (!is_reachable && !recorded_connections(lake).contains(connection))
    throw UsageError(fmt::format("the project has no postgres connection `{}`", connection), "see `headwater slots`");
  if (is_reachable) on_server(project, lake, connection, [](Server& server) { server.drop(); });
  lake::write_log_positions(lake, positions);
  if (is_reachable) return;
  const std::string name = connect::change_log::slot_name(lake.id(), connection);
  throw Failure(kAbandonedSlot,
                fmt::format("the project no longer says where `{}` is, so its slot is only forgotten", connection), {},
                fmt::format("on that server: SELECT pg_drop_replication_slot('{0}'); DROP PUBLICATION {0}", name));
}

}  // namespace hw::run
