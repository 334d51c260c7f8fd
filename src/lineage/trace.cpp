#include "lineage/trace.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "lineage/fields.hpp"
#include "lineage/places.hpp"

namespace hw::lineage {
namespace {

Origin origin_of_field(const Origin& origin, const std::string& field) {
  if (field.empty() || std::holds_alternative<Source>(origin)) return origin;
  std::vector<Input> inputs = inputs_of_field(inputs_of(origin), field);
  if (const auto* opaque = std::get_if<Opaque>(&origin)) return Opaque{opaque->reason, std::move(inputs)};
  if (inputs.empty()) return Constant{};
  return Derived{std::move(inputs)};
}

TraceStep step_at(const GraphIndex& index, const ColumnRef& name) {
  const Relation* relation = index.find(name.relation);
  if (relation == nullptr) return {.name = name, .origin = Opaque{.reason = "its relation is not in the project"}};
  if (const GraphColumn* column = find_column(*relation, name.column)) {
    return {name, column, column->span.file ? column->span : relation->span,
            origin_of_field(column->origin, name.field)};
  }
  TraceStep step{.name = name, .span = relation->span, .origin = Source{}};
  if (relation->kind == "model") step.origin = Opaque{.reason = relation->open.value_or("there is no such column")};
  return step;
}

}  // namespace

bool Trace::is_complete() const {
  return std::ranges::none_of(steps, [](const TraceStep& step) { return std::holds_alternative<Opaque>(step.origin); });
}

std::vector<ColumnRef> Trace::sources() const {
  std::vector<ColumnRef> sources;
  for (const TraceStep& step : steps) {
    if (std::holds_alternative<Source>(step.origin)) sources.push_back(step.name);
  }
  std::ranges::sort(sources);
  return sources;
}

Trace trace(const GraphIndex& index, const ColumnRef& column, bool with_branches) {
  std::map<const Relation*, Places> places;
  Trace result{{step_at(index, column)}};
  std::map<ColumnRef, std::size_t> seen = {{column, 0}};
  for (std::size_t next = 0; next < result.steps.size(); ++next) {
    const std::vector<Input> inputs = inputs_of(result.steps[next].origin);
    std::vector<Hop> hops;
    for (const Input& input : inputs) {
      const auto [entry, is_new] = seen.emplace(column_of(input), result.steps.size());
      if (is_new) result.steps.push_back(step_at(index, entry->first));
      Hop hop{entry->second, input.kind};
      if (const Relation* owner = with_branches ? index.find(result.steps[next].name.relation) : nullptr)
        hop.branch = places.try_emplace(owner, index, *owner).first->second.branch(*result.steps[next].column, input);
      if (hops.empty() || hops.back() != hop) hops.push_back(hop);
    }
    result.steps[next].inputs = std::move(hops);
  }
  return result;
}

}  // namespace hw::lineage
