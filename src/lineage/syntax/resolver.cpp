#include "lineage/syntax/resolver.hpp"

#include <algorithm>

#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {

std::string OpenColumns::reason() const { return shape_->rests.front().reason(); }

std::vector<std::string> OpenColumns::relations() const {
  std::vector<std::string> relations;
  for (const Rest& rest : shape_->rests) {
    if (!rest.relation.empty()) relations.push_back(rest.relation);
  }
  return relations;
}

NameSet OpenColumns::lacks() const {
  NameSet lacks = shape_->rests.front().lacks;
  for (const Rest& rest : shape_->rests)
    std::erase_if(lacks, [&](const std::string& name) { return rest.may_have(name); });
  return lacks;
}

std::optional<ColumnFacts> OpenColumns::read(const std::string& name) const {
  std::optional<Value> value;
  for (const Rest& rest : shape_->rests) {
    if (!rest.may_have(name)) continue;
    const Value next = rest.read(name);
    value =
        !value
            ? next
            : Value{.opaque = value->opaque.value_or(ambiguous_reason()), .logic = next.logic, .offset = next.offset};
  }
  return value ? std::optional(to_facts(*value)) : std::nullopt;
}

std::optional<ColumnFacts> OpenColumns::read_from(const std::string& relation, const std::string& name) const {
  const auto passes = [&](const Rest& rest) { return rest.relation == relation && rest.may_have(name); };
  const auto found = std::ranges::find_if(shape_->rests, passes);
  return found == shape_->rests.end() ? std::nullopt : std::optional(to_facts(found->read(name)));
}

Resolved resolve_syntax(const duck::syntax::Query& query, const TableFinder& find_table, const Rules& rules) {
  Walker walker(find_table, rules);
  Result result;
  try {
    result = walker.query(query, nullptr);
  } catch (const TooComplex&) {
    const std::string reason = "the query is too large to follow";
    result = {opaque_shape(reason), {.opaque = reason}};
    walker.same_in_duckdb = false;
  }
  walker.rename(result.shape, {});
  Resolved resolved{.influences = std::move(result.rows.influences),
                    .opaque_rows = std::move(result.rows.opaque),
                    .rows_logic = result.rows.logic,
                    .missing = std::move(walker.missing),
                    .same_in_duckdb = walker.same_in_duckdb};
  for (const NamedValue& column : result.shape.columns)
    resolved.columns.push_back({column.name, to_facts(column.value)});
  if (!result.shape.closed())
    resolved.open.emplace(std::make_shared<const Shape>(Shape{.rests = std::move(result.shape.rests)}));
  return resolved;
}

}  // namespace hw::lineage::syntax
