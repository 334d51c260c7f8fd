#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "lineage/names/reader.hpp"

namespace hw::lineage::names {
namespace {

Column passed_on(Column column, Range item) {
  column.item = item;
  column.is_merged = false;
  if (column.branches.size() == 1 && column.branches[0].item.empty()) column.branches[0].item = item;
  return column;
}

}  // namespace

bool Reader::ends_in_alias(Range item) const {
  const std::size_t last = item.end - 1;
  if (last == item.first || !script_.tokens[last].is_name()) return false;
  if (at_.is(last - 1, "as")) return true;
  if (!at_.is_name(last) || at_.is_any(last - 1, {"over", "zone", "escape"}) || at_.is(last - 2, "interval"))
    return false;
  const duck::TokenKind before = script_.tokens[last - 1].kind;
  return at_.is_name(last - 1) || at_.is_any(last - 1, {")", "]", "}", "end", "null", "true", "false"}) ||
         before == duck::TokenKind::String || before == duck::TokenKind::Number || before == duck::TokenKind::Parameter;
}

bool Reader::read_item(Range item, Scope& scope) {
  const auto qualifier = at_.dotted(item);
  const std::size_t star = qualifier.empty() ? item.first : qualifier.back() + 2;
  if (star < item.end && at_.is(star, "*") && (qualifier.empty() || at_.is(star - 1, ".")))
    return read_star(item, star, scope);

  Range expression = item;
  std::optional<std::size_t> alias;
  if (qualifier.size() == 1 && at_.is(item.first + 1, ":") && !at_.is_any(item.first + 2, {":", "="})) {
    alias = item.first;
    expression.first += 2;
  } else if (ends_in_alias(item)) {
    alias = item.end - 1;
    expression.end -= at_.is(item.end - 2, "as") ? 2 : 1;
  }
  const auto parts = at_.dotted(expression);
  Column column{.name = std::string(script_.sql(expression)), .item = item};
  if (!parts.empty() && parts.back() + 1 == expression.end) {
    column.name = value(parts.back());
    const auto found = read_column(parts, scope, {});
    column.branches = {{item, found ? found->column.reads() : Reads()}};
    if (found && found->at.first == parts.back()) column = passed_on(found->column, item);
    if (column.branches.size() == 1) column.branches[0].item = item;
    if (column.listed.empty()) column.listed = item;
  } else {
    column.branches = {{item, read_expression(expression, scope)}};
  }
  if (alias) {
    column.name = value(*alias);
    column.relation.clear();
    column.alias = alias;
    column.query = query_;
    mention(*alias, column);
  }
  bool repeats = !alias && at_.is(item.first, "unnest");
  for (std::size_t at = item.first; at < item.end && !repeats; ++at)
    repeats = at_.is(at, "columns") && at_.is(at + 1, "(") && !at_.is(at - 1, "*");
  if (!repeats) scope.outputs.push_back(std::move(column));
  return !repeats;
}

bool Reader::read_star(Range item, std::size_t star, Scope& scope) {
  Star found{item, {.is_open = scope.tables.empty()}};
  const auto qualifier = at_.dotted({item.first, star});
  const From* only = qualifier.empty() ? nullptr : read_qualifier(qualifier, qualifier.size(), scope);
  if (!qualifier.empty() && only == nullptr) {
    read_column(qualifier, scope, {});  // the fields of a struct
    return false;
  }
  const auto is_merged_somewhere = [&](const std::string& name) {
    return std::ranges::any_of(scope.tables, [&](const From& table) {
      const Column* column = column_named(table.shape.columns, name);
      return column != nullptr && column->is_merged;
    });
  };
  for (const From& table : scope.tables) {
    if (only != nullptr ? &table != only : table.only_filters) continue;
    found.shape.is_open = found.shape.is_open || table.shape.is_open;
    for (const Column& column : table.shape.columns) {
      if (column.is_merged && only == nullptr) continue;
      // Under an outer join, the column of USING is neither side's.
      const bool is_bare =
          only == nullptr && (scope.tables.size() == 1 || table.name.empty() || is_merged_somewhere(column.name));
      found.spelled.push_back((is_bare ? "" : spell(table.name) + ".") + spell(column.name));
      found.shape.columns.push_back(passed_on(column, item));
    }
  }
  std::size_t at = star + 1;
  while (at + 1 < item.end && at_.is_any(at, {"exclude", "replace", "rename"})) {
    const bool has_list = at_.is(at + 1, "(");
    const std::size_t end = has_list ? at_.next(at + 1) : at_.find({at + 2, item.end}, {"replace", "rename"});
    for (const Range entry : at_.split(has_list ? at_.inside(at + 1) : Range{at + 1, end}))
      change_star(at, entry, scope, found);
    at = end;
  }
  if (at < item.end) found = {item, {.is_open = true}};  // LIKE, and other patterns
  scope.outputs.insert(scope.outputs.end(), found.shape.columns.begin(), found.shape.columns.end());
  return !script_.stars.emplace_back(std::move(found)).shape.is_open;
}

void Reader::change_star(std::size_t modifier, Range entry, Scope& scope, Star& star) {
  const bool replaces = at_.is(modifier, "replace");
  const std::size_t last = entry.end - 1;
  const auto parts = replaces ? std::vector{last} : at_.dotted(entry);
  const auto named = parts.empty() ? std::nullopt : read_column(parts, scope, star.shape.columns);
  const Reads reads = replaces && last > entry.first ? read_expression({entry.first, last - 1}, scope) : Reads();
  for (std::size_t i = star.shape.columns.size(); named && i-- > 0;) {
    Column& column = star.shape.columns[i];
    const bool is_same = column.relation == named->column.relation && column.alias == named->column.alias;
    if (!iequals(column.name, named->column.name) || (parts.size() > 1 && !is_same)) continue;
    if (replaces) {
      column.type.clear();
      column.branches = {{entry, reads}};
      star.spelled[i] = script_.sql(entry);
    } else if (at_.is(modifier, "rename")) {
      column = {value(last), "", last, query_, column.type, entry, column.branches};
      mention(last, column);
      star.spelled[i] += " as " + spell(column.name);
    } else {
      star.shape.columns.erase(star.shape.columns.begin() + static_cast<std::ptrdiff_t>(i));
      star.spelled.erase(star.spelled.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
}

}  // namespace hw::lineage::names
