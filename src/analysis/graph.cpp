#include "analysis/graph.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "analysis/checks/declared_lineage.hpp"
#include "analysis/compile/compiler.hpp"
#include "analysis/ordering.hpp"
#include "base/text.hpp"
#include "lake/layout.hpp"
#include "lineage/graph_index.hpp"

namespace hw::analysis {
namespace {

namespace strategy = project::strategy;
using lineage::EdgeKind;
using lineage::GraphColumn;
using lineage::Input;
using lineage::Relation;

std::vector<Input>* inputs_in(lineage::Origin& origin) {
  if (auto* derived = std::get_if<lineage::Derived>(&origin)) return &derived->inputs;
  auto* opaque = std::get_if<lineage::Opaque>(&origin);
  return opaque == nullptr ? nullptr : &opaque->proven;
}

std::string why_unbound(const project::Project& project, const Analysis& analysis, NodeId id) {
  const NodeAnalysis& analysed = analysis.nodes[id];
  if (analysed.depends_on_data) return "a PIVOT with no IN list makes its columns";
  if (analysed.has_errors) return "it has errors";
  for (const NodeId input : analysed.inputs) {
    if (analysis.nodes[input].state == NodeState::Bound) continue;
    return "the columns of " + project.nodes[input].name.str() + " are not known";
  }
  return "its columns are known only once it runs";
}

/// A write that casts a column makes it no copy.
void note_cast(const Type& from, const Type& to, lineage::Origin& origin) {
  std::vector<Input>* inputs = inputs_in(origin);
  if (inputs == nullptr || from == to || (from.id == TypeId::Varchar && to.id == TypeId::Varchar)) return;
  for (Input& input : *inputs) input.kind = std::max(input.kind, EdgeKind::Transformation);
}

/// `position` is where the query's column of that name usually is.
const Column* query_column(const Binding& binding, const std::string& name, std::size_t position) {
  if (position < binding.columns.size() && binding.columns[position].name == name) return &binding.columns[position];
  return find_column(binding.columns, name);
}

void add_columns(const project::Node& node, const NodeAnalysis& analysed, Relation& relation) {
  relation.columns.reserve(analysed.columns.size());
  for (const Column& stored : analysed.columns) {
    const Binding* binding = analysed.binding.get();
    const Column* given = binding == nullptr ? nullptr : query_column(*binding, stored.name, relation.columns.size());
    GraphColumn& column = relation.columns.emplace_back(GraphColumn{
        .name = stored.name, .type = to_string(stored.type), .nullable = stored.nullable, .span = node.span});
    if (relation.kind != "model") continue;
    if (given == nullptr) {
      column.origin = lineage::Opaque{.reason = relation.opaque_rows.value_or("the query does not return it")};
      continue;
    }
    const lineage::ColumnFacts& facts =
        binding->facts.columns.at(static_cast<std::size_t>(given - binding->columns.data()));
    column.origin = facts.origin;
    note_cast(given->type, stored.type, column.origin);
    if (facts.offset) column.span = {node.span.file, *facts.offset, facts.length};
  }
}

/// What the named columns are computed from, in another role.
lineage::Opaque inputs_behind(const Relation& relation, const project::Names& names, EdgeKind kind,
                              lineage::Opaque found = {}) {
  for (const GraphColumn& column : relation.columns) {
    if (!contains_name(names, column.name)) continue;
    for (const Input& input : inputs_of(column.origin))
      found.proven.push_back({input.relation, input.column, input.field, kind});
    if (const auto* opaque = std::get_if<lineage::Opaque>(&column.origin)) found.reason = opaque->reason;
  }
  lineage::normalize(found.proven);
  return found;
}

void decide_rows_by(const project::Names& names, EdgeKind kind, Relation& relation) {
  lineage::Opaque found = inputs_behind(relation, names, kind, {.proven = std::move(relation.influences)});
  relation.influences = std::move(found.proven);
  if (!found.reason.empty() && !relation.opaque_rows) relation.opaque_rows = found.reason;
}

/// A version starts at the row's time, when a tracked column changes, and ends where the key's next one starts.
void add_history(const strategy::Scd2& options, Relation& relation) {
  const project::Names added = column_names(lake::scd2_columns());
  const project::Names time = options.time ? project::Names{*options.time} : project::Names{};
  project::Names tracked = options.track;
  for (const GraphColumn& column : relation.columns) {
    const auto lists = [&](const project::Names& names) { return contains_name(names, column.name); };
    if (options.track.empty() && !lists(options.ignore) && !lists(options.key) && !lists(time) && !lists(added)) {
      tracked.push_back(column.name);
    }
  }
  lineage::Opaque found = inputs_behind(relation, time, EdgeKind::Transformation);
  found = inputs_behind(relation, tracked, EdgeKind::Conditional, std::move(found));
  found = inputs_behind(relation, options.key, EdgeKind::Window, std::move(found));
  lineage::Origin origin = lineage::Constant{};
  if (!found.proven.empty()) origin = lineage::Derived{found.proven};
  if (!found.reason.empty()) origin = found;
  for (GraphColumn& column : relation.columns) {
    if (contains_name(added, column.name)) column.origin = origin;
  }
  decide_rows_by(tracked, EdgeKind::Filter, relation);
  decide_rows_by(time, EdgeKind::Sort, relation);
}

/// Keys, cursors and partition columns decide which rows a write keeps.
void add_strategy(const project::Strategy& chosen, Relation& relation) {
  const project::Names key = project::describe(chosen).key;
  if (!key.empty()) decide_rows_by(key, EdgeKind::GroupBy, relation);
  if (const auto* scd2 = std::get_if<strategy::Scd2>(&chosen)) return add_history(*scd2, relation);
  project::Names others = project::named_columns(chosen);
  std::erase_if(others, [&](const std::string& name) { return contains_name(key, name); });
  if (!others.empty()) decide_rows_by(others, EdgeKind::Filter, relation);
}

Input whole_column(const Relation& relation, const GraphColumn& column) {
  return {.relation = relation.name, .column = column.name, .same_shape = true};
}

void add_sinks(const project::Node& node, Relation& relation) {
  for (const project::SinkSpec& sink : node.sinks) {
    lineage::Consumer consumer{sink.connection + " " + sink.entity, {{.relation = relation.name}}, sink.span};
    for (const GraphColumn& column : relation.columns) consumer.reads.push_back(whole_column(relation, column));
    relation.sinks.push_back(std::move(consumer));
  }
}

lineage::Consumer to_consumer(const project::Project& project, const Test& test) {
  lineage::Consumer consumer{.name = test.name, .span = test.span};
  for (const NodeId id : test.reads) consumer.reads.push_back({.relation = project.nodes[id].name.str()});
  if (!test.binding) return consumer;
  const lineage::QueryFacts& facts = test.binding->facts;
  consumer.reads.insert(consumer.reads.end(), facts.influences.begin(), facts.influences.end());
  // An annotation's query is made up, and returns whole rows only to show them.
  if (test.script != test.span.file) return consumer;
  for (const lineage::ColumnFacts& column : facts.columns) {
    for (const Input& input : inputs_of(column.origin)) consumer.reads.push_back(input);
  }
  return consumer;
}

Relation to_relation(const project::Project& project, const Analysis& analysis, NodeId id) {
  const project::Node& node = project.nodes[id];
  const NodeAnalysis& analysed = analysis.nodes[id];
  Relation relation{.name = node.name.str(),
                    .kind = std::string(node.kind()),
                    .materialized = std::string(node.write.traits().name),
                    .description = node.description,
                    .tags = node.tags,
                    .span = node.span};
  if (const auto* model = std::get_if<project::SqlModel>(&analysis.compiler->rendered(node).body);
      model != nullptr && model->text.text() != node.span.file->text)
    relation.rendered = model->text;
  if (analysed.state != NodeState::Bound) relation.open = why_unbound(project, analysis, id);
  if (analysed.binding) {
    relation.influences = analysed.binding->facts.influences;
    relation.opaque_rows = analysed.binding->facts.opaque_rows;
    relation.depends_on = analysed.binding->facts.relations;
  } else if (relation.kind == "model") {
    relation.opaque_rows = why_unbound(project, analysis, id);
    relation.reads_unknown = analysed.inputs.empty() && analysed.has_errors;
  }
  if (!analysed.binding || relation.opaque_rows) {
    for (const NodeId input : analysed.inputs) relation.depends_on.push_back(project.nodes[input].name.str());
  }
  add_columns(node, analysed, relation);
  apply_declarations(project, analysis, id, relation);
  if (relation.kind == "model") add_strategy(node.write.strategy.value, relation);
  add_sinks(node, relation);
  std::ranges::sort(relation.depends_on);
  relation.depends_on.erase(std::ranges::unique(relation.depends_on).begin(), relation.depends_on.end());
  return relation;
}

Relation current_view(const project::Node& node, const Relation& table) {
  Relation view{.name = current_view_name(node.name).str(),
                .kind = "model",
                .materialized = "view",
                .span = node.write.strategy.span.file ? node.write.strategy.span : node.span,
                .open = table.open,
                .influences = {{table.name, "is_current", "", EdgeKind::Filter}},
                .depends_on = {table.name},
                .is_implied = true};
  for (const GraphColumn& column : table.columns) {
    view.columns.push_back({.name = column.name,
                            .type = column.type,
                            .origin = lineage::Derived{{whole_column(table, column)}},
                            .nullable = column.nullable,
                            .span = view.span});
  }
  return view;
}

/// Two models may read one file with other options, and so see other columns.
void add_file(const FileRead& file, std::vector<Relation>& files) {
  auto relation = std::ranges::find(files, file.name, &Relation::name);
  if (relation == files.end())
    relation = files.insert(relation, {.name = file.name, .kind = "source", .is_implied = true});
  for (const Column& column : file.columns) {
    if (lineage::find_column(*relation, column.name) != nullptr) continue;
    relation->columns.push_back({.name = column.name, .type = to_string(column.type), .origin = lineage::Source{}});
  }
}

lineage::Graph build(const project::Project& project, const Analysis& analysis, const std::vector<bool>& wanted) {
  std::vector<std::vector<const Test*>> tests(project.nodes.size());
  for (const Test& test : analysis.tests) tests[test.node].push_back(&test);
  lineage::Graph graph{.project = project.settings.name};
  graph.relations.reserve(static_cast<std::size_t>(std::ranges::count(wanted, true)));
  std::vector<Relation> files;
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    if (!wanted[id]) continue;
    const project::Node& node = project.nodes[id];
    Relation& relation = graph.relations.emplace_back(to_relation(project, analysis, id));
    for (const Test* test : tests[id]) relation.tests.push_back(to_consumer(project, *test));
    if (node.write.traits().keeps_history) {
      graph.relations.push_back(current_view(node, relation));
    }
    if (!analysis.nodes[id].binding) continue;
    for (const FileRead& file : analysis.nodes[id].binding->files) add_file(file, files);
  }
  for (Relation& file : files) graph.relations.push_back(std::move(file));
  if (!std::ranges::is_sorted(graph.relations, {}, &Relation::name))
    std::ranges::sort(graph.relations, {}, &Relation::name);
  lineage::inherit_descriptions(graph);
  return graph;
}

/// By node: those that it reads, or is declared to.
Edges lineage_inputs(const project::Project& project, const Analysis& analysis) {
  Edges inputs;
  inputs.reserve(project.nodes.size());
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    inputs.push_back(analysis.nodes[id].inputs);
    for (const project::DeclaredLineage& declared : project.nodes[id].declared_lineage) {
      for (const auto& input : declared.inputs) {
        if (const auto builder = find_builder(project, input.value.relation)) inputs.back().push_back(*builder);
      }
    }
  }
  return inputs;
}

}  // namespace

lineage::Graph build_graph(const project::Project& project, const Analysis& analysis) {
  return build(project, analysis, std::vector<bool>(project.nodes.size(), true));
}

lineage::Graph build_graph_from(const project::Project& project, const Analysis& analysis, NodeId node,
                                Direction direction) {
  Edges edges = lineage_inputs(project, analysis);
  if (direction == Direction::Downstream) edges = reversed(edges);
  std::vector<bool> reached(project.nodes.size());
  reached[node] = true;
  for (std::vector<NodeId> pending = {node}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    for (const NodeId id : edges[next]) {
      if (!reached[id]) pending.push_back(id);
      reached[id] = true;
    }
  }
  if (direction == Direction::Upstream) return build(project, analysis, reached);
  // A model with errors may read anything, and a test may belong to a node that is not downstream.
  std::vector<bool> wanted = reached;
  for (NodeId id = 0; id < project.nodes.size(); ++id) wanted[id] = wanted[id] || analysis.nodes[id].has_errors;
  for (const Test& test : analysis.tests) {
    if (std::ranges::any_of(test.reads, [&](NodeId id) { return reached[id]; })) wanted[test.node] = true;
  }
  return build(project, analysis, wanted);
}

}  // namespace hw::analysis
