#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <variant>

#include "base/text.hpp"
#include "diff/changes.hpp"

namespace hw::diff {
namespace {

using lineage::Input;
using lineage::Relation;

/// Possibly means by way of something opaque.
enum class Hit { No, Possibly, Yes };

/// How far the changes have reached into one relation. It only ever grows.
struct Reached {
  std::map<std::string, Hit> values;  ///< by column name in lower case
  Hit every_value = Hit::No;
  Hit rows = Hit::No;

  bool operator==(const Reached&) const = default;

  [[nodiscard]] Hit value(const std::string& column) const {
    const auto found = values.find(lower(column));
    return std::max(every_value, found == values.end() ? Hit::No : found->second);
  }
  [[nodiscard]] bool any_value() const { return every_value != Hit::No || !values.empty(); }
};

class Spread {
 public:
  Spread(const Version& before, const Version& after, const std::vector<RelationChange>& changes) : after_(after) {
    for (const auto& relation : before.graph.relations) old_relations_[lower(relation.name)] = &relation;
    for (const auto& relation : after.graph.relations) {
      for (const auto& input : relation.depends_on) readers_[lower(input)].push_back(&relation);
    }
    for (const auto& change : changes) start_from(change);
    for (const auto& relation : after.graph.relations) {
      const auto is_another = [&](const RelationChange& change) { return change.name != relation.name; };
      if (!relation.reads_unknown || std::ranges::none_of(changes, is_another)) continue;
      may_read_changes_.insert(&relation);
      update(relation);
    }
    while (!waiting_.empty()) {
      const auto name = std::move(waiting_.front());
      waiting_.pop_front();
      for (const Relation* reader : readers_[name]) update(*reader);
    }
  }

  [[nodiscard]] Affected affected(const Relation& relation) const {
    const Reached upstream = from_inputs(relation);
    Affected result{
        .relation = relation.name, .rows = upstream.rows != Hit::No, .rows_certain = upstream.rows != Hit::Possibly};
    for (const auto& column : relation.columns) {
      const Hit hit = upstream.value(column.name);
      if (hit != Hit::No) result.values.push_back({column.name, hit == Hit::Yes});
      if (hit == Hit::No && result.rows) result.other_columns.push_back(column.name);
    }
    const Reached& own = reached(relation.name);
    const Relation* old = old_relation(relation);
    for (const auto& test : relation.tests) {
      // A test that no longer binds reads nothing now.
      const auto was_reached = [&](const auto& former) { return former.name == test.name && reaches(former); };
      if (own.rows != Hit::No || reaches(test) || (old != nullptr && std::ranges::any_of(old->tests, was_reached))) {
        result.tests.push_back(test.name);
      }
    }
    for (const auto& sink : relation.sinks) {
      if (own.rows != Hit::No || own.any_value()) result.sinks.push_back(sink.name);
    }
    return result;
  }

  [[nodiscard]] const Relation* old_relation(const Relation& relation) const {
    const auto found = old_relations_.find(lower(after_.recipe(relation).renamed_from.value_or(relation.name)));
    const auto same = found != old_relations_.end() ? found : old_relations_.find(lower(relation.name));
    return same == old_relations_.end() ? nullptr : same->second;
  }

 private:
  void start_from(const RelationChange& change) {
    const auto name = lower(change.name);
    Reached& own = reached_[name];
    for (const auto& column : change.columns) own.values[lower(column.name)] = Hit::Yes;
    if (change.all_values_changed) own.every_value = change.compared ? Hit::Yes : Hit::Possibly;
    if (change.rows_changed) own.rows = change.compared ? Hit::Yes : Hit::Possibly;
    if (const auto recipe = after_.recipes.find(name); recipe != after_.recipes.end()) {
      for (const auto& column : recipe->second.deciding_columns) own.rows = std::max(own.rows, own.value(column));
    }
    waiting_.push_back(name);
  }

  [[nodiscard]] const Reached& reached(const std::string& relation) const {
    static const Reached kUntouched;
    const auto found = reached_.find(lower(relation));
    return found == reached_.end() ? kUntouched : found->second;
  }

  [[nodiscard]] Hit strongest(const std::vector<Input>& inputs) const {
    Hit hit = Hit::No;
    for (const auto& input : inputs) hit = std::max(hit, reached(input.relation).value(input.column));
    return hit;
  }

  [[nodiscard]] bool reaches(const lineage::Consumer& consumer) const {
    return strongest(consumer.reads) != Hit::No || std::ranges::any_of(consumer.reads, [&](const Input& read) {
             return reached(read.relation).rows != Hit::No;
           });
  }

  [[nodiscard]] Reached from_inputs(const Relation& relation) const {
    Reached result{.rows = strongest(relation.influences)};
    Hit unproven = may_read_changes_.contains(&relation) ? Hit::Possibly : Hit::No;
    for (const auto& name : relation.depends_on) {
      if (iequals(name, relation.name)) continue;
      result.rows = std::max(result.rows, reached(name).rows);
      if (reached(name).any_value()) unproven = Hit::Possibly;
    }
    if (relation.opaque_rows) result.rows = std::max(result.rows, unproven);
    if (relation.columns.empty()) result.every_value = unproven;
    for (const auto& column : relation.columns) {
      const bool opaque = std::holds_alternative<lineage::Opaque>(column.origin);
      const Hit hit = std::max(strongest(inputs_of(column.origin)), opaque ? unproven : Hit::No);
      if (hit != Hit::No) result.values[lower(column.name)] = hit;
    }
    for (const auto& column : after_.recipe(relation).deciding_columns) {
      result.rows = std::max(result.rows, result.value(column));
    }
    return result;
  }

  void update(const Relation& relation) {
    const Reached upstream = from_inputs(relation);
    Reached& own = reached_[lower(relation.name)];
    const Reached former = own;
    for (const auto& [name, hit] : upstream.values) own.values[name] = std::max(own.values[name], hit);
    own.every_value = std::max(own.every_value, upstream.every_value);
    own.rows = std::max(own.rows, upstream.rows);
    if (own != former) waiting_.push_back(lower(relation.name));
  }

  const Version& after_;
  std::set<const Relation*> may_read_changes_;
  /// Each by relation name in lower case.
  std::unordered_map<std::string, const Relation*> old_relations_;
  std::unordered_map<std::string, std::vector<const Relation*>> readers_;
  std::unordered_map<std::string, Reached> reached_;
  std::deque<std::string> waiting_;
};

}  // namespace

std::vector<Affected> find_affected(const Version& before, const Version& after,
                                    const std::vector<RelationChange>& changes) {
  const Spread spread(before, after, changes);
  std::vector<Affected> result;
  for (const auto& relation : after.graph.relations) {
    if (spread.old_relation(relation) == nullptr) continue;
    auto affected = spread.affected(relation);
    if (affected.rows || !affected.values.empty() || !affected.tests.empty() || !affected.sinks.empty()) {
      result.push_back(std::move(affected));
    }
  }
  return result;
}

}  // namespace hw::diff
