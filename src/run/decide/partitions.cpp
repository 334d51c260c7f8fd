#include "run/decide/partitions.hpp"

#include "run/decide/window_plan.hpp"

namespace hw::run {

namespace strategy = project::strategy;

bool is_partitioned(const project::Node& node) {
  const auto& chosen = node.write.strategy.value;
  return project::traits_of(chosen).has_windows || std::holds_alternative<strategy::Dynamic>(chosen);
}

std::vector<Partition> list_partitions(const project::Project& project, const analysis::Analysis& analysis, NodeId id,
                                       lake::Lake* lake, const lake::LakeState& state) {
  std::vector<Partition> partitions;
  const project::Node& node = project.nodes[id];
  if (const auto* dynamic = std::get_if<strategy::Dynamic>(&node.write.strategy.value)) {
    if (state.find(node.name) == nullptr) return partitions;
    const auto counts = lake->connection().query(
        duck::sql("SELECT CAST(t.{0} AS VARCHAR), count(*) FROM {1} t GROUP BY t.{0} ORDER BY t.{0}",
                  duck::Identifier{dynamic->column}, lake->table(node.name)));
    for (const auto& row : counts.rows)
      partitions.push_back({.label = row.values[0], .status = "built", .rows = row.integer(1)});
    return partitions;
  }
  const RunOptions options;
  const std::shared_ptr<const analysis::Analysis> borrowed(std::shared_ptr<void>(), &analysis);
  const Context context{project, borrowed, options, {nullptr, state, ""}};
  std::optional<duck::Connection> own;
  const auto windows = lake::list_windows(lake != nullptr ? lake->connection() : own.emplace(duck::Database()),
                                          *context.strategy_as<strategy::Windowed>(id), context.time);
  for (const auto& window : window_states(context, id, nullptr, windows)) {
    partitions.push_back({window.named.label, std::string(to_string(window.kind)), window.detail, window.named.window,
                          std::nullopt, window.is_held});
  }
  return partitions;
}

}  // namespace hw::run
