#include "report/lineage_diagram.hpp"

#include <string>
#include <vector>

#include "lineage/fields.hpp"

namespace hw::report {
namespace {

using lineage::ColumnRef;

Diagram::Box column_box(Diagram& diagram, const ColumnRef& name) {
  return diagram.box(name.relation, lineage::join_path(name.column, name.field));
}

Diagram::Box rows_box(Diagram& diagram, const lineage::Relation& relation) {
  return diagram.box(relation.name, "(rows)");
}

void mark_origin(Diagram& diagram, Diagram::Box box, const lineage::Origin& origin,
                 const lineage::GraphColumn* column) {
  if (column != nullptr && column->declared) diagram.mark(box, "declared");
  if (!std::holds_alternative<lineage::Derived>(origin)) diagram.mark(box, origin_name(origin));
}

void add_inputs(Diagram& diagram, const std::vector<lineage::Input>& inputs, Diagram::Box to, bool dashed) {
  for (const lineage::Input& input : inputs) {
    const std::string label = std::string(to_string(input.kind)) + (input.field.empty() ? "" : " of ." + input.field);
    diagram.arrow(diagram.box(input.relation, input.column), to, label, dashed);
  }
}

void add_consumers(Diagram& diagram, const lineage::Impact& impact,
                   const std::vector<lineage::ReachedConsumer>& reached, const std::string& noun) {
  for (const auto& [relation, consumer, effect] : reached) {
    const Diagram::Box box = diagram.box(relation->name, noun + ": " + consumer->name);
    for (const lineage::Input& input : consumer->reads) {
      for (const lineage::ValueStep& step : impact.values) {
        if (step.name.column == input.column && step.name.relation == input.relation) {
          diagram.arrow(column_box(diagram, step.name), box, noun);
        }
      }
      for (const lineage::RowsStep& step : impact.rows) {
        if (step.relation->name == input.relation) diagram.arrow(rows_box(diagram, *step.relation), box, noun, true);
      }
    }
  }
}

}  // namespace

Diagram lineage_diagram(const Relations& relations) {
  Diagram diagram;
  for (const lineage::Relation* relation : relations) {
    for (const lineage::GraphColumn& column : relation->columns) {
      const Diagram::Box box = diagram.box(relation->name, column.name);
      mark_origin(diagram, box, column.origin, &column);
      add_inputs(diagram, inputs_of(column.origin), box, false);
    }
    if (relation->open) diagram.mark(diagram.box(relation->name, "(other columns)"), "opaque");
    if (relation->opaque_rows) diagram.mark(rows_box(diagram, *relation), "opaque");
    if (!relation->influences.empty()) add_inputs(diagram, relation->influences, rows_box(diagram, *relation), true);
  }
  return diagram;
}

Diagram trace_diagram(const lineage::Trace& trace) {
  Diagram diagram;
  for (const lineage::TraceStep& step : trace.steps) {
    const Diagram::Box box = column_box(diagram, step.name);
    mark_origin(diagram, box, step.origin, step.column);
    for (const auto& [from, kind, branch] : step.inputs)
      diagram.arrow(column_box(diagram, trace.steps[from].name), box, to_string(kind));
  }
  return diagram;
}

Diagram impact_diagram(const lineage::Impact& impact) {
  Diagram diagram;
  for (const lineage::ValueStep& step : impact.values) {
    const Diagram::Box box = column_box(diagram, step.name);
    for (const auto& [to, kind, branch] : step.readers)
      diagram.arrow(box, column_box(diagram, impact.values[to].name), to_string(kind));
  }
  for (const lineage::RowsStep& step : impact.rows) {
    const Diagram::Box box = rows_box(diagram, *step.relation);
    for (const auto& [from, kind, branch] : step.influences) {
      diagram.arrow(column_box(diagram, impact.values[from].name), box, to_string(kind), true);
    }
    for (const std::size_t to : step.readers)
      diagram.arrow(box, rows_box(diagram, *impact.rows[to].relation), "rows", true);
  }
  add_consumers(diagram, impact, impact.tests, "test");
  add_consumers(diagram, impact, impact.sinks, "sink");
  for (const lineage::Unseen& unseen : impact.unseen) {
    const std::string name = unseen.column == nullptr ? "(rows)" : unseen.column->name;
    diagram.mark(diagram.box(unseen.relation->name, name), "opaque: may hide more");
  }
  return diagram;
}

}  // namespace hw::report
