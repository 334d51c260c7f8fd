#include "run/freshness.hpp"

#include <algorithm>
#include <set>

#include "analysis/writes/evolution.hpp"
#include "base/interrupt.hpp"
#include "lake/found_current.hpp"

namespace hw::run {
namespace {

/// A time with no zone is in the project's, and a date counts from its start.
std::optional<Instant> newest_value(lake::Lake& lake, const lake::StoredTable& table, const std::string& name) {
  const Column* column = find_column(table.columns, name);
  if (column == nullptr || (column->type.id != TypeId::Date && !is_timestamp(column->type.id))) return std::nullopt;
  const auto newest = lake.connect().query(
      duck::sql("SELECT epoch_us(CAST(max({0}) AS TIMESTAMPTZ)) FROM {1} WHERE isfinite({0}) HAVING count(*) > 0",
                duck::Identifier{column->name}, lake.table(table.name)));
  if (newest.rows.empty()) return std::nullopt;
  return Instant(std::chrono::microseconds(newest.rows[0].integer(0)));
}

}  // namespace

Diagnostics record_found_current(const Context& context, const RunReport& report, lake::Lake& lake) {
  const lake::LakeState& state = context.journal.state();
  lake::FoundCurrent found;
  for (const NodeResult& result : report.nodes) {
    const NodeId id = context.project.find(result.name).value();
    const lake::StoredTable* table = state.find(result.name);
    const bool is_current = result.status == Status::Skipped && !context.options.deliver_only[id];
    if (context.node(id).freshness && is_current && table != nullptr && table->last)
      found[table->last->sequence] = context.time;
  }
  if (found.empty()) return {};
  try {
    std::set<std::int64_t> latest;
    for (const auto& [key, table] : state.tables) {
      if (table.last) latest.insert(table.last->sequence);
    }
    found.merge(lake::read_found_current(lake));
    std::erase_if(found, [&](const auto& entry) { return !latest.contains(entry.first); });
    lake::write_found_current(lake, found);
    return {};
  } catch (const Failure& failure) {
    throw_if_interrupted();
    return {
        warning(*failure.diagnostic.code, std::string("the tables' freshness was not recorded: ") + failure.what())};
  }
}

std::map<RelationName, Instant> table_ages(const Context& context, lake::Lake* lake) {
  std::map<RelationName, Instant> ages;
  std::optional<lake::FoundCurrent> found;
  // With `--defer`, the journal holds tables that are only assumed to be here.
  for (NodeId id = 0; id < context.project.nodes.size() && lake != nullptr && context.deferral == nullptr; ++id) {
    const project::Node& node = context.node(id);
    const lake::StoredTable* table = analysis::stored_table(context.journal.state(), node);
    if (!node.freshness || !context.options.selected[id] || table == nullptr) continue;
    if (node.freshness_column) {
      if (const auto newest = newest_value(*lake, *table, node.freshness_column->value)) ages[node.name] = *newest;
    } else if (table->last) {
      if (!found) found = lake::read_found_current(*lake);
      const auto seen = found->find(table->last->sequence);
      ages[node.name] = seen != found->end() ? seen->second : table->last->written_at;
    }
  }
  return ages;
}

void mark_overdue(const Context& context, const std::map<RelationName, Instant>& ages, Plan& plan) {
  for (PlannedNode& planned : plan.nodes) {
    if (!planned.freshness) continue;
    if (const auto age = ages.find(planned.name); age != ages.end()) planned.fresh_at = age->second;
    if (const auto& column = context.node(context.project.find(planned.name).value()).freshness_column) {
      planned.freshness_column = column->value;
    }
    planned.is_overdue = !planned.fresh_at || *planned.fresh_at + *planned.freshness < context.time;
  }
}

}  // namespace hw::run
