#include "slice/narrow.hpp"

#include <algorithm>

namespace hw::slice {
namespace {

using Terms = std::vector<Term>;

/// The terms for which `change` returns something that can be written, with that as their value.
Terms carried(const Terms& terms, const std::function<std::optional<Expression>(const Expression&)>& change) {
  Terms kept;
  for (const Term& term : terms) {
    if (auto value = change(term.value); value && can_write(*value)) kept.push_back({std::move(*value), term.key});
  }
  return kept;
}

/// A full join's `coalesce(a.k, b.k)` is the key of whichever side has a row.
bool is_shared_key(const Step& step, const Expression& part, const Equality& equality) {
  if (part.name != "OPERATOR_COALESCE" || part.arguments.size() != 2) return false;
  const Expression right = shifted(equality.sides[1], static_cast<std::ptrdiff_t>(step.children[0]->width));
  const auto& both = part.arguments;
  return (is_same(both[0], equality.sides[0]) && is_same(both[1], right)) ||
         (is_same(both[1], equality.sides[0]) && is_same(both[0], right));
}

/// A term holds for a side's rows unless it reads a side that can be missing: leaving that side's rows out would
/// only turn matched rows into unmatched ones, which might then satisfy it.
std::optional<Expression> on_side(const Step& step, std::size_t side, const Expression& value) {
  const Join& join = std::get<Join>(step.kind);
  if (side == 1 && join.notices_null) return std::nullopt;
  const auto [from, to] = columns_of(step, side);
  const auto [other_from, other_to] = columns_of(step, 1 - side);
  const auto with_shared_keys = [&](const std::function<Expression(const Equality&)>& instead) {
    return rewritten(value, [&](const Expression& part) -> std::optional<Expression> {
      for (const Equality& equality : join.equalities) {
        if (is_shared_key(step, part, equality)) return instead(equality);
      }
      return std::nullopt;
    });
  };
  const Expression unshared = with_shared_keys([](const Equality&) { return Expression{}; });
  if (reads_columns(unshared, from, to) && join.keeps[1 - side]) return std::nullopt;
  if (reads_columns(unshared, other_from, other_to) && join.keeps[side]) return std::nullopt;
  const auto offset = static_cast<std::ptrdiff_t>(from);
  const Expression own = equated(
      step, side, with_shared_keys([&](const Equality& equality) { return shifted(equality.sides[side], offset); }));
  return reads_columns(own, other_from, other_to) ? std::nullopt : std::optional(shifted(own, -offset));
}

void push_down(const Step& step, Terms terms, bool adds_filters, std::map<Origin, Narrowed>& found) {
  if (const auto* input = std::get_if<Input>(&step.kind)) {
    found[input->origin].columns = input->columns;
    found[input->origin].paths.push_back(std::move(terms));
    return;
  }
  if (const auto* map = std::get_if<Map>(&step.kind)) {
    terms = carried(terms, [&](const Expression& value) { return substituted(value, map->columns); });
  } else if (const auto* partition = std::get_if<Partition>(&step.kind)) {
    std::erase_if(terms, [&](const Term& term) { return !follows_from(term.value, partition->keys); });
  } else if (const auto* filter = std::get_if<Filter>(&step.kind); filter != nullptr && adds_filters) {
    for (const auto& condition : filter->conditions) {
      if (can_write(condition)) terms.push_back({condition});
    }
  }
  const bool is_join = std::holds_alternative<Join>(step.kind);
  for (std::size_t side = 0; side < step.children.size(); ++side) {
    const auto across = [&](const Expression& value) { return on_side(step, side, value); };
    push_down(*step.children[side], is_join ? carried(terms, across) : terms, adds_filters, found);
  }
}

}  // namespace

std::map<Origin, Narrowed> narrow(const Step& root, const std::vector<Term>& terms, bool adds_filters) {
  std::map<Origin, Narrowed> found;
  push_down(root, terms, adds_filters, found);
  return found;
}

}  // namespace hw::slice
