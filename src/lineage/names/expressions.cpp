#include <algorithm>

#include "base/text.hpp"
#include "lineage/names/reader.hpp"

namespace hw::lineage::names {
namespace {

const Column* column_in_scope(const Scope& innermost, std::string_view name) {
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    for (const From& table : scope->tables) {
      const Column* column = table.only_filters ? nullptr : column_named(table.shape.columns, name);
      if (column != nullptr && !column->is_merged) return column;
    }
    if (const Column* column = column_named(scope->outputs, name)) return column;
  }
  return nullptr;
}

}  // namespace

void add_reads(Reads& reads, const Reads& more) {
  for (const StoredColumn& column : more) {
    const auto at = std::ranges::lower_bound(reads, column);
    if (at == reads.end() || *at != column) reads.insert(at, column);
  }
}

const Column* column_named(const std::vector<Column>& columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [&](const Column& column) { return iequals(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

void Reader::mention(std::size_t at, const Column& column) {
  script_.mentions.push_back({Mention::Kind::Column, {at, at + 1}, column});
}

void Reader::mention_local(std::size_t at, std::size_t definition) {
  script_.mentions.push_back({.kind = Mention::Kind::Local, .at = {at, at + 1}, .definition = definition});
}

const From* Reader::read_qualifier(const std::vector<std::size_t>& parts, std::size_t count, const Scope& scope) {
  const std::size_t last = parts[count - 1];
  const std::string name = value(last);
  for (const Scope* around = &scope; around != nullptr; around = around->outer) {
    for (const From& table : around->tables) {
      if (!iequals(table.name, name)) continue;
      if (count > 1 && (table.named_by || !iequals(table.relation, RelationName{value(parts[count - 2]), name}.str())))
        continue;
      if (table.named_by) {
        mention_local(last, *table.named_by);
      } else if (!table.relation.empty()) {
        const auto kind = count > 1 ? Mention::Kind::Table : Mention::Kind::Qualifier;
        script_.mentions.push_back({kind, {parts[0], last + 1}, {}, table.relation});
      }
      return &table;
    }
  }
  return nullptr;
}

std::optional<Mention> Reader::read_column(const std::vector<std::size_t>& parts, const Scope& scope,
                                           const std::vector<Column>& first) {
  const std::size_t before = script_.mentions.size();
  for (std::size_t count = std::min<std::size_t>(parts.size() - 1, 3); count > 0; --count) {
    const From* table = read_qualifier(parts, count, scope);
    if (const Column* column = table != nullptr ? column_named(table->shape.columns, value(parts[count])) : nullptr) {
      mention(parts[count], *column);
      return script_.mentions.back();
    }
  }
  const std::string name = value(parts[0]);
  const Column* column = column_named(first, name);
  if (column == nullptr) column = column_in_scope(scope, name);
  if (column != nullptr) {
    script_.mentions.resize(before);
    mention(parts[0], *column);
    return script_.mentions.back();
  }
  const From* row = parts.size() == 1 ? read_qualifier(parts, 1, scope) : nullptr;
  if (row != nullptr)
    script_.spelled_out.insert(script_.spelled_out.end(), row->shape.columns.begin(), row->shape.columns.end());
  return std::nullopt;
}

/// Not a type, a unit, a field, a key or a parameter.
bool Reader::may_be_column(std::size_t at) const {
  if (at_.is_any(at - 1, {".", "as", "over", "collate", "nulls"}) || at_.is(at - 2, "interval")) return false;
  if (at_.is(at - 1, ":") && at_.is(at - 2, ":")) return false;
  if (at_.is(at - 1, "(") && at_.is(at - 2, "extract")) return false;
  if (at + 1 < script_.tokens.size() && script_.tokens[at + 1].kind == duck::TokenKind::String) return false;
  const bool is_key = at_.is(at + 1, ":") && !at_.is(at + 2, ":") && at_.is_any(at - 1, {"{", ",", "(", "lambda"});
  return !is_key && !(at_.is(at + 1, "=") && at_.is(at + 2, ">"));
}

Reads Reader::read_expression(Range range, const Scope& scope, const std::vector<Column>& first) {
  Reads reads;
  std::size_t named_until = 0;  ///< the end of a call that takes its arguments' names
  for (std::size_t at = range.first; at < range.end;) {
    if (at_.is(at, "(") && at_.starts_query(at_.inside(at))) {
      const std::size_t clauses = script_.clauses.size();
      const Shape shape = read_query(at_.inside(at), {&scope, scope.locals});
      for (const Column& column : shape.columns) {
        if (!at_.is(at - 1, "exists")) add_reads(reads, column.reads());
      }
      for (std::size_t i = clauses; i < script_.clauses.size(); ++i) add_reads(reads, script_.clauses[i].reads);
      at = at_.next(at);
      continue;
    }
    auto parts = at_.dotted({at, range.end});
    if (parts.empty()) {
      ++at;
      continue;
    }
    const bool is_column = may_be_column(at);
    at = parts.back() + 1;
    if (at_.is(at, "(")) {
      script_.mentions.push_back({Mention::Kind::Function, {at - 1, at}});
      if (at_.is_any(at - 1, {"struct_pack", "struct_insert", "struct_update", "alias"}))
        named_until = std::max(named_until, at_.next(at));
      parts.pop_back();  // `name.lower()` reads `name`
    }
    const auto found = is_column && !parts.empty() ? read_column(parts, scope, first) : std::nullopt;
    if (!found) continue;
    add_reads(reads, found->column.reads());
    if (at < named_until && !at_.is_any(parts[0] - 1, {"=", ">"})) script_.spelled_out.push_back(found->column);
  }
  return reads;
}

}  // namespace hw::lineage::names
