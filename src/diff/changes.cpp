#include "diff/changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <variant>

#include "base/text.hpp"

namespace hw::diff {
namespace {

using lineage::GraphColumn;
using lineage::Relation;

template <class Item>
using ByName = std::map<std::string, const Item*>;

template <class Item>
ByName<Item> by_name(const std::vector<Item>& items) {
  ByName<Item> index;
  for (const auto& item : items) index.emplace(lower(item.name), &item);
  return index;
}

template <class Item>
const Item* find(const ByName<Item>& index, std::string_view name) {
  const auto found = index.find(lower(name));
  return found == index.end() ? nullptr : found->second;
}

/// One that a query reads directly. It is in the graph only for as long as that is so.
bool is_file(const Relation& relation) { return relation.is_implied && relation.kind == "source"; }

struct Side {
  const Relation& relation;
  const Recipe& recipe;

  [[nodiscard]] bool has_columns() const { return recipe.state == NodeState::Bound; }
  [[nodiscard]] bool is_sound() const {
    return !recipe.has_errors && recipe.state != NodeState::Broken && recipe.state != NodeState::Blocked;
  }
  [[nodiscard]] std::optional<Hash> logic_of(const GraphColumn& column) const {
    const auto found = recipe.columns.find(lower(column.name));
    return found == recipe.columns.end() ? std::nullopt : std::optional(found->second);
  }
};

/// Without a fingerprint on both sides, any change in the query's text counts.
bool differs(const std::optional<Hash>& a, const std::optional<Hash>& b, const Side& before, const Side& after) {
  return a && b ? a != b : before.recipe.text != after.recipe.text;
}

/// A relation whose columns are not all known lists such a column only while something downstream reads it.
bool may_be_unlisted(const GraphColumn& column, const Relation& other_side) {
  const auto& inputs = inputs_of(column.origin);
  const bool is_copy =
      inputs.size() == 1 && inputs[0].kind == lineage::EdgeKind::Identity && iequals(inputs[0].column, column.name);
  return other_side.open && (is_copy || std::holds_alternative<lineage::Source>(column.origin));
}

void compare_columns(const Side& before, const Side& after, RelationChange& change) {
  const auto old_columns = by_name(before.relation.columns);
  const auto new_columns = by_name(after.relation.columns);
  std::vector<std::string> old_order;
  std::vector<std::string> new_order;
  for (const auto& column : after.relation.columns) {
    const GraphColumn* old = find(old_columns, column.name);
    if (old == nullptr) {
      if (!may_be_unlisted(column, before.relation))
        change.columns.push_back({column.name, Change::Added, {}, column.type});
      continue;
    }
    new_order.push_back(lower(column.name));
    if (old->type && column.type && !iequals(*old->type, *column.type)) {
      change.columns.push_back({column.name, Change::Retyped, old->type, column.type});
      change.breaking = true;
    } else if (differs(before.logic_of(*old), after.logic_of(column), before, after)) {
      change.columns.push_back({column.name, Change::Logic, old->type, column.type});
    }
  }
  for (const auto& column : before.relation.columns) {
    if (find(new_columns, column.name) != nullptr) {
      old_order.push_back(lower(column.name));
    } else if (!may_be_unlisted(column, after.relation)) {
      change.columns.push_back({column.name, Change::Removed, column.type, {}});
      change.breaking = true;
    } else if (!before.relation.open) {
      change.compared = false;
    }
  }
  if (old_order != new_order && !after.relation.open) change.settings.push_back({"column order"});
}

void compare_settings(const Recipe& before, const Recipe& after, RelationChange& change) {
  const auto record = [&](const std::string& name, Change kind, const Setting& old, const Setting& now) {
    const auto text = [](const Setting& s) { return s.shown.empty() ? std::nullopt : std::optional(s.shown); };
    change.settings.push_back({name, kind, text(old), text(now)});
    const auto reach = std::max(old.reach, now.reach);
    change.rows_changed = change.rows_changed || reach >= Setting::Reach::Rows;
    change.all_values_changed = change.all_values_changed || reach == Setting::Reach::Everything;
  };
  for (const auto& [name, setting] : after.settings) {
    const auto old = before.settings.find(name);
    if (old == before.settings.end()) {
      record(name, Change::Added, {}, setting);
    } else if (old->second.hash != setting.hash) {
      record(name, Change::Changed, old->second, setting);
    }
  }
  for (const auto& [name, setting] : before.settings) {
    if (!after.settings.contains(name)) record(name, Change::Removed, setting, {});
  }
}

std::optional<RelationChange> compare_relation(const Side& before, const Side& after) {
  RelationChange change{after.relation.name, after.relation.kind};
  if (!iequals(before.relation.name, after.relation.name)) {
    change.renamed_from = before.relation.name;
    change.breaking = true;
  }
  if (before.has_columns() && after.has_columns()) {
    compare_columns(before, after, change);
    change.rows_changed = differs(before.recipe.rows, after.recipe.rows, before, after);
  } else if (before.recipe.text != after.recipe.text) {
    change.compared = false;
    change.breaking = !after.is_sound();
  }
  if (!change.compared) change.rows_changed = change.all_values_changed = true;
  compare_settings(before.recipe, after.recipe, change);
  change.breaking = change.breaking && !is_file(after.relation);
  if (change.columns.empty() && change.settings.empty() && !change.rows_changed && !change.renamed_from) return {};
  return change;
}

RelationChange whole_change(const Relation& relation, Change kind) {
  RelationChange change{
      .name = relation.name, .kind = relation.kind, .change = kind, .breaking = kind == Change::Removed};
  for (const auto& column : relation.columns) {
    PartChange& part = change.columns.emplace_back(PartChange{column.name, kind});
    (kind == Change::Added ? part.after : part.before) = column.type;
  }
  return change;
}

/// "relation.column" in lower case.
using ColumnKeys = std::set<std::string>;

/// Every input and influence of a relation.
std::vector<lineage::Input> reads_of(const Relation& relation) {
  auto reads = relation.influences;
  for (const auto& column : relation.columns) {
    reads.insert(reads.end(), inputs_of(column.origin).begin(), inputs_of(column.origin).end());
  }
  return reads;
}

/// A removed column that a broken relation reads. Its lineage is gone now, but with the same query it is as it was.
std::optional<std::string> lost_input(const Side& before, const Side& after, const ColumnKeys& removed) {
  if (before.recipe.text != after.recipe.text) return std::nullopt;
  for (const auto& input : reads_of(before.relation)) {
    auto name = input.relation + "." + input.column;
    if (removed.contains(lower(name))) return name;
  }
  return std::nullopt;
}

std::vector<Broken> find_broken(const Version& before, const Version& after,
                                const std::vector<RelationChange>& changes) {
  ColumnKeys removed;
  for (const auto& change : changes) {
    for (const auto& column : change.columns) {
      if (column.change == Change::Removed) removed.insert(lower(change.name + "." + column.name));
    }
  }
  const auto old_relations = by_name(before.graph.relations);
  std::vector<Broken> broken;
  for (const auto& relation : after.graph.relations) {
    const Relation* old = find(old_relations, relation.name);
    if (old != nullptr && !Side{*old, before.recipe(*old)}.is_sound()) continue;
    const Side side{relation, after.recipe(relation)};
    if (side.is_sound()) continue;
    const auto lost = old == nullptr ? std::nullopt : lost_input({*old, before.recipe(*old)}, side, removed);
    const char* cause = side.recipe.has_errors ? "it has an error" : "an input has an error";
    broken.push_back({relation.name, lost ? fmt::format("it reads {}, which is removed", *lost) : cause});
  }
  return broken;
}

/// An error is the same one wherever it has moved to in its file.
std::string error_key(const Diagnostic& error) {
  return fmt::format("{} {} {}", error.code->id, error.span.file ? error.span.file->path : "", error.message);
}

}  // namespace

std::string_view to_string(Change change) {
  constexpr std::string_view kNames[] = {"added", "removed", "changed", "retyped", "logic"};
  return kNames[static_cast<std::size_t>(change)];
}

bool Changes::is_breaking() const {
  return !broken.empty() || !new_errors.empty() || std::ranges::any_of(relations, &RelationChange::breaking);
}

bool Changes::is_complete() const {
  return old_errors.empty() && std::ranges::all_of(relations, &RelationChange::compared) &&
         std::ranges::all_of(affected, [](const Affected& relation) {
           return relation.rows_certain && std::ranges::all_of(relation.values, &Affected::Column::certain);
         });
}

Changes compare(const Version& before, const Version& after) {
  Changes changes;
  auto unmatched = by_name(before.graph.relations);
  for (const auto& relation : after.graph.relations) {
    const Recipe& recipe = after.recipe(relation);
    const Relation* old = find(unmatched, relation.name);
    if (old == nullptr && recipe.renamed_from) old = find(unmatched, *recipe.renamed_from);
    if (old == nullptr) {
      if (!is_file(relation)) changes.relations.push_back(whole_change(relation, Change::Added));
      continue;
    }
    unmatched.erase(lower(old->name));
    if (auto change = compare_relation({*old, before.recipe(*old)}, {relation, recipe})) {
      changes.relations.push_back(std::move(*change));
    }
  }
  for (const auto& [name, relation] : unmatched) {
    if (!is_file(*relation)) changes.relations.push_back(whole_change(*relation, Change::Removed));
  }
  std::ranges::sort(changes.relations, {}, [](const RelationChange& change) { return lower(change.name); });

  changes.affected = find_affected(before, after, changes.relations);
  changes.broken = find_broken(before, after, changes.relations);
  std::set<std::string> known;
  for (const auto& error : before.errors) known.insert(error_key(error));
  for (const auto& error : after.errors) {
    (known.contains(error_key(error)) ? changes.old_errors : changes.new_errors).push_back(error);
  }
  return changes;
}

}  // namespace hw::diff
