#include "dbt/lineage/relations.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/names.hpp"
#include "base/text.hpp"

namespace hw::dbt {
namespace {

using lineage::GraphColumn;

std::string short_name(const Node& node) {
  return RelationName{node.schema.empty() ? "main" : node.schema, node.identifier}.str();
}

std::string long_name(const Node& node) {
  return node.database.empty() ? short_name(node) : dotted_part(node.database) + "." + short_name(node);
}

std::vector<std::string> aliases_of(const Node& node, const std::string& name) {
  std::set<std::string> aliases{node.id, short_name(node), long_name(node)};
  if (node.is_latest) aliases.insert(dotted_part(node.name));
  if (!node.version.empty()) aliases.insert(dotted_part(node.name) + "." + dotted_part("v" + node.version));
  if (!node.source_name.empty()) aliases.insert(dotted_part(node.source_name) + "." + dotted_part(node.name));
  aliases.erase(name);
  return {aliases.begin(), aliases.end()};
}

const ListedColumn* find_listed(const std::vector<ListedColumn>& columns, const std::string& name) {
  const auto found =
      std::ranges::find_if(columns, [&](const ListedColumn& column) { return iequals(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

/// Everything that a node reads, as far as it is known.
std::vector<std::vector<lineage::Input>*> reads_of(lineage::Relation& relation) {
  std::vector<std::vector<lineage::Input>*> reads;
  for (GraphColumn& column : relation.columns) {
    if (auto* derived = std::get_if<lineage::Derived>(&column.origin)) reads.push_back(&derived->inputs);
    if (auto* opaque = std::get_if<lineage::Opaque>(&column.origin)) reads.push_back(&opaque->proven);
  }
  reads.push_back(&relation.influences);
  for (lineage::Consumer& test : relation.tests) reads.push_back(&test.reads);
  return reads;
}

using Index = std::map<std::string, NodeLineage*>;

void add_wanted_columns(std::vector<lineage::Input> wanted, const Index& index) {
  for (std::size_t next = 0; next < wanted.size(); ++next) {
    NodeLineage& node = *index.at(wanted[next].relation);
    if (node.find(wanted[next].column) != nullptr) continue;
    node.add_open_column(wanted[next].column);
    for (const lineage::Input& input : inputs_of(node.relation.columns.back().origin)) wanted.push_back(input);
  }
}

/// A column that is known upstream is also in each model that selects `*` from there.
void pass_columns_on(NodeLineage& node, const Index& index) {
  for (const std::string& relation : node.open->relations()) {
    if (relation == node.relation.name) continue;
    for (const GraphColumn& column : index.at(relation)->relation.columns) {
      if (node.find(column.name) != nullptr) continue;
      if (const auto facts = node.open->read_from(relation, column.name)) node.add_column(column.name, *facts);
    }
  }
}

void use_listed_spelling(lineage::Relation& relation, const Index& index) {
  for (std::vector<lineage::Input>* inputs : reads_of(relation)) {
    for (lineage::Input& input : *inputs) {
      if (const GraphColumn* column = index.at(input.relation)->find(input.column)) input.column = column->name;
    }
    normalize(*inputs);
  }
}

}  // namespace

void NodeLineage::add_column(const std::string& name, const lineage::ColumnFacts& facts) {
  relation.columns.push_back(
      {.name = name, .origin = facts.origin, .span = places ? places->item(facts.offset, name) : relation.span});
  logic.columns.push_back(std::holds_alternative<lineage::Opaque>(facts.origin) ? text : facts.logic);
}

void NodeLineage::add_open_column(const std::string& name) {
  if (relation.kind == "source" && !relation.depends_on.empty()) {
    const lineage::Input same{.relation = relation.depends_on.front(), .column = name, .same_shape = true};
    return add_column(name, {.origin = lineage::Derived{{same}}});
  }
  if (relation.kind != "model") return add_column(name, {.origin = lineage::Source{}});
  const auto facts = open ? open->read(name) : std::nullopt;
  const std::string reason =
      open ? "its SQL does not have the column" : relation.open.value_or("its SQL does not have the column");
  add_column(name, facts.value_or(lineage::ColumnFacts{.origin = lineage::Opaque{reason}}));
}

const GraphColumn* NodeLineage::find(const std::string& name) const {
  const GraphColumn* found = nullptr;
  for (const GraphColumn& column : relation.columns) {
    if (column.name == name) return &column;
    if (found == nullptr && iequals(column.name, name)) found = &column;
  }
  return found;
}

std::vector<NodeLineage> name_relations(const Manifest& manifest) {
  std::map<std::string, int> uses;
  for (const Node& node : manifest.nodes) {
    if (node.kind == NodeKind::Test) continue;
    for (const std::string& name : std::set{short_name(node), long_name(node)}) ++uses[lower(name)];
  }
  std::vector<NodeLineage> nodes;
  for (const Node& node : manifest.nodes) {
    std::string name = short_name(node);
    if (uses[lower(name)] > 1) name = long_name(node);
    if (uses[lower(name)] > 1) name = node.id;
    nodes.push_back({{.name = name,
                      .kind = node.kind == NodeKind::Source ? "source"
                              : node.kind == NodeKind::Seed ? "seed"
                                                            : "model",
                      .id = node.id,
                      .aliases = aliases_of(node, name),
                      .materialized = node.materialized(),
                      .description = node.description,
                      .tags = node.tags,
                      .span = {node.compiled ? node.compiled : make_source(node.path, "")}}});
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    auto& names = nodes[i].relation.depends_on;
    for (const std::size_t parent : manifest.nodes[i].depends_on) names.push_back(nodes[parent].relation.name);
    std::ranges::sort(names);
  }
  return nodes;
}

const std::vector<ListedColumn>* whole_schema(const Node& node) {
  if (node.config.flag("contract.enforced") && node.kind == NodeKind::Model && !node.documented.empty() &&
      !node.cataloged) {
    return &node.documented;
  }
  return node.cataloged ? &*node.cataloged : nullptr;
}

void fill_open_columns(const Manifest& manifest, const std::vector<std::size_t>& order,
                       std::vector<NodeLineage>& nodes) {
  Index index;
  std::vector<lineage::Input> wanted;
  for (const std::size_t i : order) index.emplace(nodes[i].relation.name, &nodes[i]);
  // YAML comes first, since it spells a name as the warehouse does more often than a query.
  for (const std::size_t i : order) {
    if (!nodes[i].relation.open) continue;
    for (const ListedColumn& column : manifest.nodes[i].documented) {
      const bool is_field = column.name.find('.') != std::string::npos && manifest.warehouse.adapter == "bigquery";
      if (!is_field && (!nodes[i].open || nodes[i].open->read(column.name)))
        wanted.push_back({nodes[i].relation.name, column.name});
    }
  }
  for (const std::size_t i : order) {
    for (const std::vector<lineage::Input>* inputs : reads_of(nodes[i].relation)) {
      std::ranges::copy_if(*inputs, std::back_inserter(wanted), [&](const lineage::Input& input) {
        // A table that is not open may still lack a pseudo-column.
        return index.at(input.relation)->find(input.column) == nullptr;
      });
    }
  }
  add_wanted_columns(std::move(wanted), index);
  for (const std::size_t i : order) {
    if (nodes[i].open) pass_columns_on(nodes[i], index);
  }
  for (const std::size_t i : order) use_listed_spelling(nodes[i].relation, index);
}

void describe_columns(const Node& node, lineage::Relation& relation) {
  for (GraphColumn& column : relation.columns) {
    const ListedColumn* cataloged = node.cataloged ? find_listed(*node.cataloged, column.name) : nullptr;
    const ListedColumn* documented = find_listed(node.documented, column.name);
    for (const ListedColumn* listed : {cataloged, documented}) {
      if (listed != nullptr && !column.type && !listed->type.empty()) column.type = listed->type;
      if (listed != nullptr && !listed->description.empty()) column.description = listed->description;
    }
  }
}

}  // namespace hw::dbt
