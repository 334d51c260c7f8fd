#include "lineage/graph_index.hpp"

#include <algorithm>
#include <optional>

#include "base/diagnostic.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "lineage/fields.hpp"
#include "types/type.hpp"

namespace hw::lineage {
namespace {

const Code kNoSuchColumn{
    "HW0200", "no such column in the graph",
    "`trace` and `impact` take SCHEMA.TABLE.COLUMN, and after it any field of a struct. Put a name "
    "that holds a dot in double quotes. `headwater lineage` lists every column."};

using Parts = std::vector<std::string>;

std::string dotted(Parts::const_iterator first, Parts::const_iterator last) {
  std::string text;
  for (; first != last; ++first) text = join_path(text, dotted_part(*first));
  return text;
}

/// An exact name beats an alias.
const Relation* relation_named(const Graph& graph, const std::string& name) {
  std::vector<const Relation*> aliased;
  for (const Relation& relation : graph.relations) {
    if (iequals(relation.name, name)) return &relation;
    if (contains_name(relation.aliases, name)) aliased.push_back(&relation);
  }
  if (aliased.size() <= 1) return aliased.empty() ? nullptr : aliased.front();
  std::vector<std::string> names;
  names.reserve(aliased.size());
  for (const Relation* relation : aliased) names.push_back(relation->name);
  throw Failure(kNoSuchColumn, "`" + name + "` names several relations", {}, "use one of " + quoted_list(names));
}

/// The field's path as the column's type spells it.
std::string checked_field(const ColumnRef& owner, const GraphColumn& column, Parts::const_iterator first,
                          Parts::const_iterator last) {
  if (first == last || !column.type) return dotted(first, last);
  Type type = parse_type(*column.type);
  std::string path;
  for (; first != last; ++first) {
    while (type.id == TypeId::List || type.id == TypeId::Array) type = Type(type.fields.at(0).type);
    std::vector<std::string> names;
    if (type.id == TypeId::Struct) {
      for (const Field& field : type.fields) names.push_back(field.name);
    }
    const auto found = std::ranges::find_if(names, [&](const std::string& name) { return iequals(name, *first); });
    if (found == names.end()) {
      throw Failure(kNoSuchColumn, "`" + join_path(owner.str(), path) + "` has no field `" + *first + "`", {},
                    did_you_mean(*first, names, "its type is " + to_string(type)));
    }
    path = join_path(path, dotted_part(*found));
    type = Type(type.fields[static_cast<std::size_t>(found - names.begin())].type);
  }
  return path;
}

std::vector<std::string> column_names_of(const Relation& relation) {
  std::vector<std::string> names;
  names.reserve(relation.columns.size());
  for (const GraphColumn& column : relation.columns) names.push_back(column.name);
  return names;
}

std::string list_columns(const Relation& relation) {
  constexpr std::size_t kMost = 20;
  if (!relation.columns.empty() && relation.columns.size() <= kMost) {
    return "its columns are " + quoted_list(column_names_of(relation));
  }
  return "`headwater lineage " + relation.name + "` lists its columns";
}

ColumnRef column_in(const Relation& relation, Parts::const_iterator name, Parts::const_iterator last) {
  if (const GraphColumn* column = find_column(relation, *name)) {
    ColumnRef result{relation.name, column->name, ""};
    result.field = checked_field(result, *column, name + 1, last);
    return result;
  }
  if (relation.open) return {relation.name, *name, dotted(name + 1, last)};
  throw Failure(kNoSuchColumn, "`" + relation.name + "` has no column `" + *name + "`", {},
                did_you_mean(*name, column_names_of(relation), list_columns(relation)));
}

[[noreturn]] void fail_on_relation(const Graph& graph, const Parts& parts) {
  const std::string name = dotted(parts.begin(), parts.end() - 1);
  std::vector<std::string> names;
  for (const Relation& relation : graph.relations) {
    names.push_back(relation.name);
    names.insert(names.end(), relation.aliases.begin(), relation.aliases.end());
  }
  std::optional<std::string> near = closest(name, names);
  if (!near) {
    const auto same_table = std::ranges::find_if(names, [&](const std::string& candidate) {
      return lower(candidate).ends_with("." + lower(parts[parts.size() - 2]));
    });
    if (same_table != names.end()) near = *same_table;
  }
  throw Failure(kNoSuchColumn, "there is no relation `" + name + "`", {},
                near ? "did you mean `" + *near + "." + dotted_part(parts.back()) + "`?" : "`headwater ls` lists them");
}

/// The description that all of a copy's inputs share.
std::string inherited(const GraphIndex& index, const GraphColumn& column) {
  const auto* derived = std::get_if<Derived>(&column.origin);
  if (derived == nullptr) return "";
  const GraphColumn* first = nullptr;
  for (const Input& input : derived->inputs) {
    if (input.kind != EdgeKind::Identity || !input.field.empty()) return "";
    const GraphColumn* source = index.find(column_of(input));
    if (source == nullptr || (first != nullptr && first->description != source->description)) return "";
    first = source;
  }
  return first == nullptr ? "" : first->description;
}

}  // namespace

std::string ColumnRef::str() const { return join_path(relation + "." + dotted_part(column), field); }

ColumnRef column_of(const Input& input) { return {input.relation, input.column, input.field}; }

const GraphColumn* find_column(const Relation& relation, std::string_view name) {
  const auto found =
      std::ranges::find_if(relation.columns, [&](const GraphColumn& column) { return iequals(column.name, name); });
  return found == relation.columns.end() ? nullptr : &*found;
}

GraphIndex::GraphIndex(const Graph& graph) : graph_(&graph) {
  relations_.reserve(graph.relations.size());
  for (const Relation& relation : graph.relations) {
    relations_.emplace(relation.name, &relation);
    std::string_view previous;
    const auto reads = [&](std::string_view name) {
      if (name == previous) return;
      previous = name;
      auto& readers = readers_[name];
      if (readers.empty() || readers.back() != &relation) readers.push_back(&relation);
    };
    for (const std::string& name : relation.depends_on) reads(name);
    for (const Input& input : relation.influences) reads(input.relation);
    for (const GraphColumn& column : relation.columns) {
      for (const Input& input : inputs_of(column.origin)) reads(input.relation);
    }
  }
}

const Relation* GraphIndex::find(std::string_view name) const {
  const auto found = relations_.find(name);
  return found == relations_.end() ? nullptr : found->second;
}

const GraphColumn* GraphIndex::find(const ColumnRef& column) const {
  const Relation* relation = find(column.relation);
  return relation == nullptr ? nullptr : find_column(*relation, column.column);
}

const std::vector<const Relation*>& GraphIndex::readers(std::string_view name) const {
  static const std::vector<const Relation*> kNone;
  const auto found = readers_.find(name);
  return found == readers_.end() ? kNone : found->second;
}

ColumnRef GraphIndex::column_named(std::string_view text) const {
  // A file's path is no dotted name.
  for (const Relation& relation : graph_->relations) {
    if (!relation.is_implied || !text.starts_with(relation.name + ".")) continue;
    if (const auto rest = parse_dotted(text.substr(relation.name.size() + 1))) {
      return column_in(relation, rest->begin(), rest->end());
    }
  }
  const std::optional<Parts> parts = parse_dotted(text);
  for (auto cut = static_cast<std::ptrdiff_t>(parts ? parts->size() : 0) - 1; cut > 0; --cut) {
    if (const Relation* relation = relation_named(*graph_, dotted(parts->begin(), parts->begin() + cut))) {
      return column_in(*relation, parts->begin() + cut, parts->end());
    }
  }
  if (const Relation* relation = relation_named(*graph_, std::string(text))) {
    throw UsageError("`" + relation->name + "` is a relation: add one of its columns", list_columns(*relation));
  }
  if (!parts || parts->size() < 2) {
    throw UsageError("`" + std::string(text) + "` does not name a column", "write SCHEMA.TABLE.COLUMN");
  }
  if (const Relation* relation = relation_named(*graph_, "main." + dotted_part(parts->front()))) {
    return column_in(*relation, parts->begin() + 1, parts->end());
  }
  fail_on_relation(*graph_, *parts);
}

void inherit_descriptions(Graph& graph) {
  std::vector<const Relation*> pending;
  for (const Relation& relation : graph.relations) {
    const auto is_described = [](const GraphColumn& column) { return !column.description.empty(); };
    if (std::ranges::any_of(relation.columns, is_described)) pending.push_back(&relation);
  }
  if (pending.empty()) return;
  const GraphIndex index(graph);
  while (!pending.empty()) {
    const Relation* described = pending.back();
    pending.pop_back();
    for (const Relation* reader : index.readers(described->name)) {
      bool gained = false;
      for (GraphColumn& column : graph.relations[static_cast<std::size_t>(reader - graph.relations.data())].columns) {
        if (!column.description.empty()) continue;
        column.description = inherited(index, column);
        gained |= !column.description.empty();
      }
      if (gained) pending.push_back(reader);
    }
  }
}

}  // namespace hw::lineage
