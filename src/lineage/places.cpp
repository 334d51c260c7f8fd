#include "lineage/places.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw::lineage {
namespace {

bool reads_input(const names::Reads& reads, const Input& input) {
  return std::ranges::any_of(reads, [&](const names::StoredColumn& read) {
    return read.relation == input.relation && iequals(read.column, input.column);
  });
}

/// One of those that `reader` reads. A warehouse's name may start with its database's.
std::optional<names::Table> table_read(const GraphIndex& index, const Relation& reader, const RelationName& name) {
  const std::string key = name.schema.empty() ? lower(name.table) : name.key();
  const auto is_meant = [&](const std::string& other) {
    return iequals(other, key) || lower(other).ends_with("." + key);
  };
  std::vector<std::string> inputs = reader.depends_on;
  inputs.push_back(reader.name);
  for (const std::string& input : inputs) {
    const Relation* relation = index.find(input);
    if (!is_meant(input) && (relation == nullptr || std::ranges::none_of(relation->aliases, is_meant))) continue;
    names::Table table{input, {}, relation == nullptr || relation->open.has_value()};
    if (relation == nullptr) return table;
    for (const GraphColumn& column : relation->columns) table.columns.emplace_back(column.name, "");
    return table;
  }
  return std::nullopt;
}

}  // namespace

const names::Script* Places::script() {
  if (relation_.kind != "model" || relation_.is_implied || !relation_.span.file) return nullptr;
  if (!script_) {
    script_ =
        std::make_unique<names::Script>(relation_.rendered ? *relation_.rendered : MappedText(relation_.span.file),
                                        [&](const RelationName& name) { return table_read(index_, relation_, name); });
  }
  return script_.get();
}

Span Places::branch(const GraphColumn& column, const Input& input) {
  if (!has_branches_.has_value() && relation_.span.file) {
    const std::string text = lower(relation_.rendered ? relation_.rendered->text() : relation_.span.file->text);
    has_branches_ = text.find("union") != std::string::npos || text.find("intersect") != std::string::npos;
  }
  const names::Script* sql = has_branches_.value_or(false) && !column.declared ? script() : nullptr;
  if (sql == nullptr) return {};
  for (const names::Column& output : sql->result.columns) {
    if (!iequals(output.name, column.name) || output.branches.size() < 2) continue;
    for (const names::Branch& one : output.branches) {
      if (reads_input(one.reads, input)) return sql->span(one.item);
    }
  }
  return {};
}

std::vector<Span> Places::clauses(const Input& influence) {
  const names::Script* sql = script();
  std::vector<Span> spans;
  // A WHERE may hold a join's condition, and a subquery's join may be a filter.
  for (const bool of_its_kind : {true, false}) {
    if (sql == nullptr || !spans.empty()) break;
    for (const names::Clause& clause : sql->clauses) {
      if ((clause.kind == influence.kind) == of_its_kind && reads_input(clause.reads, influence))
        spans.push_back(sql->span(clause.range));
    }
  }
  std::ranges::sort(spans, {}, &Span::offset);
  return spans;
}

}  // namespace hw::lineage
