#include "analysis/analysis.hpp"

#include "base/text.hpp"
#include "lake/layout.hpp"

namespace hw::analysis {

RelationName current_view_name(const RelationName& table) { return lake::current_view_name(table); }

std::optional<NodeId> find_builder(const project::Project& project, const RelationName& relation) {
  if (const auto node = project.find(relation)) return node;
  const std::string suffix = current_view_name({}).table;
  if (!lower(relation.table).ends_with(suffix)) return std::nullopt;
  const auto table = project.find({relation.schema, relation.table.substr(0, relation.table.size() - suffix.size())});
  return table && project.nodes[*table].write.traits().keeps_history ? table : std::nullopt;
}

}  // namespace hw::analysis
