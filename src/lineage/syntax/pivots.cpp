#include <algorithm>

#include "base/text.hpp"
#include "lineage/syntax/walker.hpp"

namespace hw::lineage::syntax {
namespace {

/// Drops the columns that `expression` reads. A pivot keeps the others.
void remove_read(Shape& shape, const ast::Expression& expression) {
  any_part(expression, [&](const ast::Expression& part) {
    if (const auto* name = std::get_if<ast::ColumnRef>(&part.node)) shape.remove(name->path.back());
    return false;
  });
}

}  // namespace

Result Walker::pivot(const ast::Pivot& pivot, const Scope* outer) {
  const From source = from(*pivot.source, outer);
  Result result{.rows = source.rows};
  const Scope scope{.outer = outer, .from = &source, .rows = &result.rows};
  if (pivot.groups.empty()) result.shape = source.shape;
  Value chooser;
  for (const ast::Expression& on : pivot.on) {
    chooser.add(expression(on, scope), EdgeKind::Conditional);
    remove_read(result.shape, on);
  }
  std::vector<NamedValue> aggregates;
  for (const ast::Expression& aggregate : pivot.aggregates) {
    aggregates.push_back({aggregate.alias, expression(aggregate, scope)});
    remove_read(result.shape, aggregate);
  }
  if (aggregates.empty()) aggregates.emplace_back();
  for (const std::string& name : pivot.groups) result.shape.append(NamedValue{name, column_of(source.shape, name, {})});
  result.rows.add(whole_row(result.shape), EdgeKind::GroupBy);
  spend(pivot.values.size() * aggregates.size());
  for (const auto& [text, values, is_string] : pivot.values) {
    const std::string name = is_string && rules_.quotes_pivot_values ? quote(text, '\'') : text;
    same_in_duckdb = same_in_duckdb && name == text;
    for (const NamedValue& aggregate : aggregates) {
      NamedValue column{aggregate.name.empty() ? name : name + "_" + aggregate.name, chooser};
      // Each warehouse has its own way to name the columns of several aggregates.
      if (is_duckdb() ? aggregates.size() > 1 && aggregate.name.empty()
                      : aggregates.size() > 1 || !aggregate.name.empty()) {
        column.name.clear();
        same_in_duckdb = same_in_duckdb && is_duckdb();
      }
      column.value.add(aggregate.value, EdgeKind::Identity);
      column.value.mark(values);
      result.shape.append(std::move(column));
    }
  }
  return result;
}

Result Walker::unpivot(const ast::Unpivot& unpivot, const Scope* outer) {
  const From source = from(*unpivot.source, outer);
  Result result{source.shape, source.rows};
  const Scope scope{.outer = outer, .from = &source, .rows = &result.rows};
  std::vector<Value> values(std::max<std::size_t>(unpivot.value_columns.size(), 1));
  Value label;
  label.mark(unpivot.labels);
  for (const ast::Expressions& entry : unpivot.entries) {
    for (std::size_t i = 0; i < std::min(entry.size(), values.size()); ++i) {
      const auto* all = std::get_if<ast::Star>(&entry[i].node);
      if (all == nullptr && (values.size() == 1 || entry.size() == values.size()) &&
          !std::holds_alternative<ast::ColumnPattern>(entry[i].node)) {
        values[i].add(expression(entry[i], scope), EdgeKind::Transformation);
        label.mark(name_of(entry[i]));
        remove_read(result.shape, entry[i]);
        continue;
      }
      const Shape taken = all != nullptr ? star(*all, entry[i].offset, scope) : opaque_shape("");
      if (!taken.closed()) {
        const std::string reason = "it unpivots columns that are unknown";
        return {opaque_shape(reason), {.opaque = reason}};
      }
      values[i].add(whole_row(taken), EdgeKind::Transformation);
      for (const NamedValue& column : taken.columns) result.shape.remove(column.name);
    }
  }
  result.shape.append(NamedValue{unpivot.name_column, label});
  for (std::size_t i = 0; i < unpivot.value_columns.size(); ++i) {
    result.shape.append(NamedValue{unpivot.value_columns[i], values[i]});
    if (!unpivot.include_nulls) result.rows.add(values[i], EdgeKind::Filter);
  }
  result.rows.mark(std::to_string(unpivot.entries.size()));
  return result;
}

}  // namespace hw::lineage::syntax
