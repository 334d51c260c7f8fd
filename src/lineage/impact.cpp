#include "lineage/impact.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "lineage/fields.hpp"
#include "lineage/places.hpp"

namespace hw::lineage {
namespace {

/// The part of a value that `input` changes when `changed` does.
std::optional<std::string> reaches(const Input& input, const ColumnRef& changed) {
  if (!iequals(input.column, changed.column) || input.relation != changed.relation) return std::nullopt;
  return field_reached(input, changed.field);
}

void add_once(std::vector<Hop>& hops, const Hop& hop) {
  if (hops.empty() || hops.back() != hop) hops.push_back(hop);
}

class Search {
 public:
  Search(const GraphIndex& index, const ColumnRef& start) : index_(index) {
    value_step(start, index.find(start));
    for (std::size_t next = 0; next < result_.values.size(); ++next) follow_value(next);
    for (std::size_t next = 0; next < result_.rows.size(); ++next) follow_rows(next);
  }

  Impact finish() && {
    for (const Relation& relation : index_.graph().relations) {
      if (changed_.contains(relation.name) || rows_.contains(&relation)) list_columns(relation);
      list_consumers(relation, relation.tests, result_.tests);
      list_consumers(relation, relation.sinks, result_.sinks);
      if (exposed_.contains(&relation) || relation.reads_unknown) list_unseen(relation);
    }
    return std::move(result_);
  }

 private:
  std::size_t value_step(const ColumnRef& name, const GraphColumn* column) {
    const auto [entry, is_new] = values_.emplace(std::pair(column, name.field), result_.values.size());
    if (is_new) {
      result_.values.push_back({name, column, {}});
      changed_[name.relation].push_back(entry->second);
    }
    return entry->second;
  }

  std::size_t rows_step(const Relation* relation) {
    const auto [entry, is_new] = rows_.emplace(relation, result_.rows.size());
    if (is_new) result_.rows.push_back({.relation = relation});
    return entry->second;
  }

  void follow_value(std::size_t step) {
    const ColumnRef changed = result_.values[step].name;
    for (const Relation* reader : index_.readers(changed.relation)) {
      exposed_.insert(reader);
      for (const GraphColumn& column : reader->columns) {
        for (const Input& input : inputs_of(column.origin)) {
          const std::optional<std::string> field = reaches(input, changed);
          if (!field) continue;
          const std::size_t next = value_step({reader->name, column.name, *field}, &column);
          Places& places = places_.try_emplace(reader, index_, *reader).first->second;
          add_once(result_.values[step].readers, {next, input.kind, places.branch(column, input)});
        }
      }
      for (const Input& influence : reader->influences) {
        if (!reaches(influence, changed)) continue;
        const std::size_t next = rows_step(reader);
        add_once(result_.rows[next].influences, {step, influence.kind});
      }
    }
  }

  /// Whatever reads those rows may change too, even if it only counts them.
  void follow_rows(std::size_t step) {
    for (const Relation* reader : index_.readers(result_.rows[step].relation->name)) {
      exposed_.insert(reader);
      const std::size_t next = rows_step(reader);
      result_.rows[step].readers.push_back(next);
    }
  }

  void list_columns(const Relation& relation) {
    for (const GraphColumn& column : relation.columns) {
      if (&column == result_.values.front().column) continue;
      const auto value = values_.lower_bound({&column, ""});
      if (value != values_.end() && value->first.first == &column) {
        result_.columns.push_back({&relation, &column, Effect::Value});
      } else if (rows_.contains(&relation)) {
        result_.columns.push_back({&relation, &column, Effect::Rows});
      }
    }
  }

  [[nodiscard]] bool reads_changed_value(const Input& input) const {
    const auto steps = changed_.find(input.relation);
    return steps != changed_.end() && std::ranges::any_of(steps->second, [&](std::size_t step) {
             return reaches(input, result_.values[step].name).has_value();
           });
  }

  void list_consumers(const Relation& relation, const std::vector<Consumer>& consumers,
                      std::vector<ReachedConsumer>& reached) const {
    const auto reads_value = [&](const Input& input) { return reads_changed_value(input); };
    const auto reads_rows = [&](const Input& input) { return rows_.contains(index_.find(input.relation)); };
    for (const Consumer& consumer : consumers) {
      if (std::ranges::any_of(consumer.reads, reads_value)) {
        reached.push_back({&relation, &consumer, Effect::Value});
      } else if (std::ranges::any_of(consumer.reads, reads_rows)) {
        reached.push_back({&relation, &consumer, Effect::Rows});
      }
    }
  }

  void list_unseen(const Relation& relation) {
    const std::optional<std::string>& whole = relation.opaque_rows ? relation.opaque_rows : relation.open;
    // Columns that a `*` passes on are listed wherever they are read, so being open hides nothing by itself.
    if (relation.opaque_rows || relation.reads_unknown)
      result_.unseen.push_back({&relation, nullptr, whole.value_or("")});
    for (const GraphColumn& column : relation.columns) {
      const auto* opaque = std::get_if<Opaque>(&column.origin);
      if (opaque != nullptr && opaque->reason != relation.opaque_rows) {
        result_.unseen.push_back({&relation, &column, opaque->reason});
      }
    }
  }

  const GraphIndex& index_;
  Impact result_;
  std::unordered_map<const Relation*, Places> places_;
  std::map<std::pair<const GraphColumn*, std::string>, std::size_t> values_;
  std::unordered_map<std::string, std::vector<std::size_t>> changed_;  ///< ValueSteps, by relation
  std::unordered_map<const Relation*, std::size_t> rows_;
  std::unordered_set<const Relation*> exposed_;  ///< those that read anything that changes
};

}  // namespace

std::string_view to_string(Effect effect) { return effect == Effect::Value ? "value" : "rows"; }

Impact impact(const GraphIndex& index, const ColumnRef& column) { return Search(index, column).finish(); }

}  // namespace hw::lineage
