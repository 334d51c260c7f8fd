#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "lineage/names/reader.hpp"

namespace hw::lineage::names {
namespace {

constexpr int kDeepestJoin = 200;
constexpr std::string_view kInlinedModel = "__dbt__cte__";

Shape shape_of(Table table) {
  Shape shape{.is_open = table.is_open};
  shape.columns.reserve(table.columns.size());
  for (auto& [name, type] : table.columns) {
    const Branch own{{}, {{table.name, name}}};
    shape.columns.push_back(
        {.name = std::move(name), .relation = table.name, .type = std::move(type), .branches = {own}});
  }
  return shape;
}

/// The column of that name on one side of a join.
Column* joined_column(std::vector<From>& tables, std::size_t first, std::size_t end, std::string_view name) {
  for (std::size_t i = first; i < end; ++i) {
    for (Column& column : tables[i].shape.columns) {
      if (!column.is_merged && iequals(column.name, name)) return &column;
    }
  }
  return nullptr;
}

}  // namespace

Shape all_columns(const Scope& scope) {
  Shape all{.is_open = scope.tables.empty()};
  for (const From& table : scope.tables) {
    if (table.only_filters) continue;
    std::ranges::copy_if(table.shape.columns, std::back_inserter(all.columns),
                         [](const Column& column) { return !column.is_merged; });
    all.is_open = all.is_open || table.shape.is_open;
  }
  return all;
}

void Reader::read_from(Range range, Scope& scope) {
  const auto is_join_word = [&](std::size_t at) {
    return !at_.is(at + 1, "(") && at_.is_keyword(at, {"left", "right", "full", "inner", "outer", "cross", "natural",
                                                       "semi", "anti", "asof", "positional"});
  };
  for (std::size_t start = range.first, first = range.first; first <= range.end;) {
    const std::size_t separator = at_.find({first, range.end}, {",", "join"});
    std::size_t end = separator;
    while (end > first && is_join_word(end - 1)) --end;
    const std::size_t right = scope.tables.size();
    const std::size_t condition = at_.find({first, end}, {"on", "using"});
    for (std::size_t at = read_table({first, condition}, scope); at < condition; at = at_.next(at)) {
      if (at_.is_any(at, {"pivot", "unpivot"})) read_pivot({at + 1, condition}, at_.is(at, "unpivot"), scope);
    }
    const Range join{start, first};
    if (at_.is(condition, "using") && at_.is(condition + 1, "(")) {
      read_using({condition, end}, scope, right);
    } else if (condition < end) {
      script_.clauses.push_back({EdgeKind::Join, {condition, end}, read_expression({condition + 1, end}, scope)});
    } else if (at_.find(join, {"natural"}) < first) {
      read_using({start, end}, scope, right);
    }
    for (std::size_t i = right; i < scope.tables.size(); ++i)
      scope.tables[i].only_filters = at_.find(join, {"semi", "anti"}) < first;
    start = end;
    first = separator + 1;
  }
}

/// `clause` is USING with its list, or all of a natural join.
void Reader::read_using(Range clause, Scope& scope, std::size_t right) {
  std::vector<std::pair<std::string, std::optional<std::size_t>>> names;
  if (at_.is(clause.first, "using")) {
    for (const Range name : at_.split(at_.inside(clause.first + 1))) names.emplace_back(value(name.first), name.first);
  } else if (right < scope.tables.size()) {
    for (const Column& column : scope.tables[right].shape.columns) names.emplace_back(column.name, std::nullopt);
  }
  Reads reads;
  for (const auto& [name, token] : names) {
    Column* kept = joined_column(scope.tables, 0, right, name);
    Column* merged = joined_column(scope.tables, right, scope.tables.size(), name);
    if (!token && kept == nullptr) continue;
    for (const Column* side : {kept, merged}) {
      if (side == nullptr) continue;
      add_reads(reads, side->reads());
      if (token) mention(*token, *side);
    }
    if (merged != nullptr) merged->is_merged = kept != nullptr;
  }
  script_.clauses.push_back({EdgeKind::Join, clause, std::move(reads)});
}

void Reader::read_pivot(Range range, bool is_unpivot, Scope& scope) {
  script_.clauses.push_back({is_unpivot ? EdgeKind::Filter : EdgeKind::GroupBy, range, read_expression(range, scope)});
  if (scope.tables.empty()) return;
  Shape& shape = scope.tables.back().shape;
  for (const Column& column : shape.columns) {
    is_unpivot ? script_.spelled_out.push_back(column) : add_reads(script_.clauses.back().reads, column.reads());
  }
  shape = {.is_open = true};
}

From Reader::named_table(const std::vector<std::size_t>& parts, const Scope& scope) {
  From table{.name = value(parts.back()), .shape = {.is_open = true}};
  for (auto local = scope.locals; local && parts.size() == 1; local = script_.locals[*local].previous) {
    const Local& found = script_.locals[*local];
    if (!iequals(value(found.name), table.name)) continue;
    // dbt writes an ephemeral model into its readers, and the graph has it as a relation.
    const bool is_inlined = table.name.starts_with(kInlinedModel);
    if (auto model = is_inlined ? catalog_({"", table.name.substr(kInlinedModel.size())}) : std::nullopt)
      return {.name = table.name, .relation = model->name, .shape = shape_of(*model)};
    mention_local(parts[0], found.name);
    return {.name = table.name, .named_by = found.name, .shape = found.shape};
  }
  if (auto stored = catalog_({parts.size() > 1 ? value(parts[parts.size() - 2]) : "main", table.name})) {
    table.relation = stored->name;
    table.shape = shape_of(std::move(*stored));
    script_.mentions.push_back({Mention::Kind::Table, {parts[0], parts.back() + 1}, {}, table.relation});
  }
  return table;
}

std::size_t Reader::read_table(Range range, Scope& scope) {
  if (at_.is(range.first, "lateral")) ++range.first;
  std::optional<std::size_t> prefix;
  if (range.first + 1 < range.end && at_.is_name(range.first) && at_.is(range.first + 1, ":")) {
    prefix = range.first;
    range.first += 2;
  }
  script_.table_places.push_back(range.first);
  if (range.empty()) return range.end;
  From table{.shape = {.is_open = true}};
  const auto parts = at_.dotted(range);
  std::size_t after = parts.empty() ? at_.next(range.first) : parts.back() + 1;
  if (at_.is(range.first, "(") && at_.starts_query(at_.inside(range.first))) {
    table.shape = read_query(at_.inside(range.first), {&scope, scope.locals});
  } else if (at_.is(range.first, "(") && depth_ < kDeepestJoin) {
    ++depth_;
    read_from(at_.inside(range.first), scope);
    --depth_;
    return after;
  } else if (!parts.empty() && after < range.end && at_.is(after, "(")) {
    after = at_.next(after);
    read_expression({range.first, after}, scope);
    table.name = value(parts.back());
  } else if (!parts.empty()) {
    table = named_table(parts, scope);
  }
  after = read_alias({after, range.end}, table);
  if (prefix) {
    table.name = value(*prefix);
    table.named_by = prefix;
  }
  scope.tables.push_back(std::move(table));
  return after;
}

std::size_t Reader::read_alias(Range range, From& table) {
  std::size_t at = range.first;
  if (at_.is(at, "with") && at_.is(at + 1, "ordinality")) at += 2;
  if (at_.is(at, "as")) ++at;
  if (at >= range.end || !at_.is_name(at)) return at;
  table.name = value(at);
  table.named_by = at;
  mention_local(at, at);
  if (at + 1 >= range.end || !at_.is(at + 1, "(")) return at + 1;
  name_columns(at + 1, table.shape);
  return at_.next(at + 1);
}

}  // namespace hw::lineage::names
