#include "report/lineage_text.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "report/lineage_json.hpp"
#include "report/text_tree.hpp"

namespace hw::report {
namespace {

using lineage::EdgeKind;

std::string place(const Span& span, const Painter& paint) {
  if (!span.file) return "";
  return "  " + paint(Style::Dim, printable(span.file->path) + ":" + std::to_string(span.position().line));
}

std::string kind_label(EdgeKind kind, const Painter& paint) { return paint(Style::Blue, to_string(kind)) + " "; }

std::string hop_label(const lineage::Hop& hop, const Painter& paint) {
  std::string label = kind_label(hop.kind, paint);
  if (!hop.branch.file) return label;
  return label + paint(Style::Dim, "(branch at line " + std::to_string(hop.branch.position().line) + ") ");
}

std::string marks(const lineage::Origin& origin, const lineage::GraphColumn* column, const Painter& paint) {
  std::string text = column != nullptr && column->declared ? "  [declared]" : "";
  if (const auto* opaque = std::get_if<lineage::Opaque>(&origin)) {
    return text + "  " + paint(Style::Yellow, "[opaque: " + printable(opaque->reason) + "]");
  }
  if (std::holds_alternative<lineage::Derived>(origin)) return text;
  return text + "  " + paint(Style::Green, "[" + std::string(origin_name(origin)) + "]");
}

std::size_t add_child(std::vector<TreeNode>& tree, std::size_t parent, std::string label) {
  tree[parent].branches.push_back({.node = tree.size()});
  tree.push_back({.label = std::move(label)});
  return tree.size() - 1;
}

void add_inputs(std::vector<TreeNode>& tree, std::size_t parent, const std::vector<lineage::Input>& inputs,
                const Painter& paint) {
  for (const lineage::Input& input : distinct_inputs(inputs)) {
    add_child(tree, parent, kind_label(input.kind, paint) + printable(lineage::column_of(input).str()));
  }
}

std::string counted(std::size_t count, std::string_view noun) {
  return count_of(static_cast<std::int64_t>(count), noun);
}

std::string values_tree(const lineage::Impact& impact, const Painter& paint) {
  std::vector<TreeNode> tree;
  for (const lineage::ValueStep& step : impact.values) {
    TreeNode& node = tree.emplace_back(TreeNode{.label = printable(step.name.str())});
    if (step.column != nullptr)
      node.label += place(step.column->span, paint) + (step.column->declared ? "  [declared]" : "");
    for (const auto& hop : step.readers) node.branches.push_back({hop.step, hop_label(hop, paint)});
  }
  return text_tree(tree);
}

std::string rows_tree(const lineage::Impact& impact, const Painter& paint) {
  std::vector<TreeNode> tree = {
      {.label = paint(Style::Bold, "Rows may change here, and with them any column or total:")}};
  // Each relation is drawn once, under its first cause.
  std::vector<bool> placed(impact.rows.size());
  for (std::size_t i = 0; i < impact.rows.size(); ++i) {
    const lineage::RowsStep& step = impact.rows[i];
    std::vector<std::string> causes;
    for (const auto& [value, kind, branch] : step.influences) {
      causes.push_back(kind_label(kind, paint) + printable(impact.values[value].name.str()));
    }
    placed[i] = !causes.empty();
    if (placed[i]) tree[0].branches.push_back({.node = i + 1});
    tree.push_back({.label = printable(step.relation->name) + (placed[i] ? "  by " : "") + join(causes, ", ") +
                             place(step.relation->span, paint)});
  }
  for (std::size_t i = 0; i < impact.rows.size(); ++i) {
    for (const std::size_t reader : impact.rows[i].readers) {
      if (!placed[reader]) tree[i + 1].branches.push_back({reader + 1, "read by "});
      placed[reader] = true;
    }
  }
  return "\n" + text_tree(tree);
}

std::string consumers_text(std::string_view title, const std::vector<lineage::ReachedConsumer>& reached,
                           const Painter& paint) {
  std::string text = reached.empty() ? "" : "\n" + paint(Style::Bold, title) + "\n";
  for (const auto& [relation, consumer, effect] : reached) {
    text += "  " + printable(relation->name + ": " + consumer->name) + "  [" + std::string(to_string(effect)) + "]" +
            place(consumer->span, paint) + "\n";
  }
  return text;
}

}  // namespace

std::string relation_text(const lineage::Relation& relation, const Painter& paint) {
  std::vector<TreeNode> tree = {
      {.label = paint(Style::Bold, printable(relation.name)) + "  " + relation.kind + place(relation.span, paint)}};
  for (const lineage::GraphColumn& column : relation.columns) {
    std::string label = printable(column.name + (column.type ? " " + *column.type : ""));
    if (!std::holds_alternative<lineage::Source>(column.origin)) label += marks(column.origin, &column, paint);
    if (!column.description.empty()) label += "  " + paint(Style::Dim, "-- " + printable(column.description));
    add_inputs(tree, add_child(tree, 0, std::move(label)), inputs_of(column.origin), paint);
  }
  const auto opaque = [&](const std::string& reason) {
    return marks(lineage::Opaque{.reason = reason}, nullptr, paint);
  };
  if (relation.open) add_child(tree, 0, "(other columns)" + opaque(*relation.open));
  if (!relation.influences.empty() || relation.opaque_rows) {
    const std::size_t rows = add_child(tree, 0, "(rows)" + (relation.opaque_rows ? opaque(*relation.opaque_rows) : ""));
    add_inputs(tree, rows, relation.influences, paint);
  }
  return text_tree(tree);
}

std::string trace_text(const lineage::Trace& trace, const Painter& paint) {
  std::vector<TreeNode> tree;
  for (const lineage::TraceStep& step : trace.steps) {
    TreeNode& node = tree.emplace_back(TreeNode{.label = printable(step.name.str()) + place(step.span, paint) +
                                                         marks(step.origin, step.column, paint)});
    for (const auto& hop : step.inputs) node.branches.push_back({hop.step, hop_label(hop, paint)});
  }
  const lineage::GraphColumn* start = trace.steps.front().column;
  if (start != nullptr && !start->description.empty()) {
    tree[0].label += "  " + paint(Style::Dim, "-- " + printable(start->description));
  }
  const std::string_view incomplete = "This answer is incomplete: an opaque column may have more inputs.";
  return text_tree(tree) + "\n" + counted(trace.sources().size(), "source column") + ".\n" +
         (trace.is_complete() ? "" : paint(Style::Yellow, incomplete) + "\n");
}

std::string impact_text(const lineage::Impact& impact, const Painter& paint) {
  std::string text = values_tree(impact, paint);
  if (!impact.rows.empty()) text += rows_tree(impact, paint);
  text += consumers_text("Tests:", impact.tests, paint) + consumers_text("Sinks:", impact.sinks, paint);
  const auto values = static_cast<std::size_t>(
      std::ranges::count(impact.columns, lineage::Effect::Value, &lineage::ReachedColumn::effect));
  text += "\nIt reaches the value of " + counted(values, "column") + ", the rows of " +
          counted(impact.rows.size(), "relation") + ", " + counted(impact.tests.size(), "test") + " and " +
          counted(impact.sinks.size(), "sink") + ".\n";
  if (!impact.is_complete()) text += paint(Style::Yellow, "This answer is incomplete: these may hide more.") + "\n";
  for (const auto& [relation, column, reason] : impact.unseen) {
    const std::string name =
        column == nullptr ? relation->name : lineage::ColumnRef{relation->name, column->name, ""}.str();
    text += "  " + printable(name) + "  [opaque: " + printable(reason) + "]\n";
  }
  return text;
}

}  // namespace hw::report
