#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "lineage/names/reader.hpp"

namespace hw::lineage::names {
namespace {

constexpr int kDeepestQuery = 200;

void add_branch(Shape& whole, const Shape& branch, bool by_name) {
  for (std::size_t i = 0; i < branch.columns.size(); ++i) {
    const Column& column = branch.columns[i];
    if (by_name && column_named(whole.columns, column.name) == nullptr) {
      whole.columns.push_back(column);
      continue;
    }
    const std::size_t place = by_name ? column_named(whole.columns, column.name) - whole.columns.data() : i;
    if (place >= whole.columns.size()) break;
    Column& united = whole.columns[place];
    // CTEs that each read the last one twice would otherwise double the list.
    for (const Branch& one : column.branches) {
      const auto same = [&](const Branch& other) { return other.item.first == one.item.first; };
      const auto known = std::ranges::find_if(united.branches, same);
      known == united.branches.end() ? united.branches.push_back(one) : add_reads(known->reads, one.reads);
    }
    if (united.type != column.type) united.type.clear();
  }
  whole.is_open = whole.is_open || (by_name && branch.is_open);
}

Reads reads_of(const std::vector<Column>& columns) {
  Reads reads;
  for (const Column& column : columns) add_reads(reads, column.reads());
  return reads;
}

}  // namespace

void Reader::read_statements() {
  Around around;
  for (const Range statement : at_.split({0, script_.tokens.size()}, ";")) {
    if (at_.starts_query(statement)) {
      script_.result = read_query(statement, around);
    } else if (at_.is(statement.first, "create")) {
      read_create(statement, around);
    } else {
      // INSERT, UPDATE and their kin: the table that they write, and then any query.
      const std::size_t query = at_.find(statement, {"select", "with"});
      Scope& scope = script_.scopes.emplace_back(Scope{.range = statement, .locals = around.locals});
      for (std::size_t at = statement.first; at < query; at = at_.next(at)) {
        if (at_.is_any(at, {"into", "update", "from", "using", "table"}) && at_.is_name(at + 1))
          read_table({at + 1, at_.find({at + 1, query}, {"set", "("})}, scope);
      }
      read_expression({at_.find({statement.first, query}, {"set", "where", "on", "("}), query}, scope);
      read_query({query, statement.end}, around);
    }
  }
}

void Reader::read_create(Range statement, Around& around) {
  const std::size_t object = at_.find(statement, {"table", "view", "macro", "function"});
  const std::size_t as = at_.find(statement, {"as"});
  if (as >= statement.end || object + 1 >= as) return;
  Range body{as + 1, statement.end};
  if (at_.is(body.first, "table")) ++body.first;
  if (!at_.starts_query(body)) {
    read_expression(body, script_.scopes.emplace_back(Scope{.range = body}));
    return;
  }
  Shape shape = read_query(body, around);
  if (!at_.is_any(object, {"table", "view"}) || !at_.is_any(object - 1, {"temp", "temporary"})) return;
  if (at_.is(object + 2, "(")) name_columns(object + 2, shape);
  mention_local(object + 1, object + 1);
  script_.locals.push_back({object + 1, statement, std::move(shape), around.locals, false, true});
  around.locals = script_.locals.size() - 1;
}

Shape Reader::read_query(Range range, Around around, Local* recursive) {
  if (range.empty() || depth_ >= kDeepestQuery) return {.is_open = true};
  ++depth_;
  script_.queries.push_back({range, around.locals});
  const auto outer = std::exchange(query_, script_.queries.size() - 1);
  if (at_.is(range.first, "with")) range.first = read_ctes(range, around);
  Shape shape = read_branches(range, around, recursive);
  query_ = outer;
  --depth_;
  return shape;
}

std::size_t Reader::read_ctes(Range range, Around& around) {
  const bool is_recursive = at_.is(range.first + 1, "recursive");
  std::size_t at = range.first + (is_recursive ? 2 : 1);
  while (at < range.end && at_.is_name(at)) {
    std::size_t body = at_.find({at, range.end}, {"as", "select", "from"}) + 1;
    while (at_.is_any(body, {"not", "materialized"})) ++body;
    if (body >= range.end || !at_.is(body, "(")) return at + 1;
    mention_local(at, at);
    const std::size_t index = script_.locals.size();
    Local& local =
        script_.locals.emplace_back(Local{at, {at, at_.next(body)}, {.is_open = true}, around.locals, is_recursive});
    if (is_recursive) around.locals = index;
    local.shape = read_query(at_.inside(body), around, is_recursive ? &local : nullptr);
    if (at_.is(at + 1, "(")) name_columns(at + 1, local.shape);
    around.locals = index;
    at = at_.next(body);
    if (!at_.is(at, ",")) break;
    ++at;
  }
  return at;
}

void Reader::name_columns(std::size_t open, Shape& shape) {
  const auto names = at_.split(at_.inside(open));
  if (shape.columns.size() < names.size()) shape.columns.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    Column& column = shape.columns[i];
    column.name = value(names[i].first);
    column.relation.clear();
    column.alias = names[i].first;
    column.query.reset();
    mention(names[i].first, column);
  }
}

Shape Reader::read_branches(Range range, Around around, Local* recursive) {
  std::size_t end = at_.find(range, {"union", "except", "intersect"});
  Shape whole = read_branch({range.first, end}, around, {});
  if (recursive != nullptr) {
    recursive->shape = whole;
    if (at_.is(recursive->name + 1, "(")) name_columns(recursive->name + 1, recursive->shape);
  }
  while (end < range.end) {
    const std::size_t operation = end;
    std::size_t first = end + (at_.is_any(end + 1, {"all", "distinct"}) ? 2 : 1);
    const bool by_name = at_.is(first, "by");
    first = std::min(first + (by_name ? 2 : 0), range.end);
    end = at_.find({first, range.end}, {"union", "except", "intersect"});
    const Shape branch = read_branch({first, end}, around, whole);
    const bool unites = at_.is(operation, "union");
    if (!unites || !at_.is(operation + 1, "all")) {
      Reads compared = reads_of(whole.columns);
      add_reads(compared, reads_of(branch.columns));
      script_.clauses.push_back({unites ? EdgeKind::GroupBy : EdgeKind::Filter, {operation, first}, compared});
    }
    if (!at_.is(operation, "except")) add_branch(whole, branch, by_name);
  }
  return whole;
}

Shape Reader::read_branch(Range range, Around around, const Shape& named) {
  if (range.empty()) return {.is_open = true};
  Scope& scope = script_.scopes.emplace_back(Scope{.range = range, .outer = around.outer, .locals = around.locals});
  if (at_.is(range.first, "(")) {
    Shape shape = read_query(at_.inside(range.first), around);
    scope.outputs = shape.columns;
    read_clauses({at_.next(range.first), range.end}, scope, named);
    return shape;
  }
  if (at_.is_any(range.first, {"pivot", "unpivot"})) {
    const std::size_t rest = read_table({range.first + 1, range.end}, scope);
    read_pivot({rest, range.end}, at_.is(range.first, "unpivot"), scope);
    return {.is_open = true};
  }
  const std::size_t tail = at_.find(range, {"where", "group", "having", "window", "qualify", "order", "limit"});
  const std::size_t select = at_.find({range.first, tail}, {"select"});
  const std::size_t from = at_.find({range.first, tail}, {"from"});
  if (from < tail) read_from({from + 1, select > from ? select : tail}, scope);
  bool is_open = false;
  if (select < tail) {
    Range items{select + 1, from > select ? from : tail};
    const bool is_distinct = at_.is(items.first, "distinct");
    const bool has_keys = is_distinct && at_.is(items.first + 1, "on") && at_.is(items.first + 2, "(");
    if (is_distinct || at_.is(items.first, "all")) items.first = has_keys ? at_.next(items.first + 2) : items.first + 1;
    for (const Range item : at_.split(items)) is_open = !read_item(item, scope) || is_open;
    if (is_distinct) {
      const Reads keys =
          has_keys ? read_expression(at_.inside(select + 3), scope, scope.outputs) : reads_of(scope.outputs);
      script_.clauses.push_back({EdgeKind::GroupBy, {select, items.first}, keys});
    }
  } else if (from < tail) {
    Shape all = all_columns(scope);
    is_open = all.is_open;
    scope.outputs = std::move(all.columns);
    for (Column& column : scope.outputs) {
      column.item = {};
      if (column.branches.size() == 1 && column.branches[0].item.empty()) column.branches[0].item = {from, tail};
    }
  } else {
    read_expression({range.first, tail}, scope);
    is_open = true;
  }
  read_clauses({tail, range.end}, scope, named);
  return {scope.outputs, is_open};
}

void Reader::read_clauses(Range range, Scope& scope, const Shape& named) {
  while (!range.empty()) {
    const std::size_t end =
        at_.find({range.first + 1, range.end}, {"where", "group", "having", "window", "qualify", "order", "limit"});
    const Range clause{range.first, end};
    if (at_.is(range.first, "group")) {
      read_keys(EdgeKind::GroupBy, clause, scope, {});
    } else if (at_.is(range.first, "order")) {
      read_keys(EdgeKind::Sort, clause, scope, named.columns.empty() ? scope.outputs : named.columns);
    } else {
      // A named window decides no rows, unless QUALIFY uses it.
      const EdgeKind kind = at_.is(range.first, "window") ? EdgeKind::Window : EdgeKind::Filter;
      script_.clauses.push_back({kind, clause, read_expression({range.first + 1, end}, scope)});
    }
    range.first = end;
  }
}

void Reader::read_keys(EdgeKind kind, Range clause, Scope& scope, const std::vector<Column>& first) {
  const Range keys{clause.first + 2, clause.end};
  Reads reads = at_.is(keys.first, "all") ? reads_of(scope.outputs) : read_expression(keys, scope, first);
  for (const Range key : at_.split(keys)) {
    const auto position = parse_integer(script_.tokens[key.first].text).value_or(0);
    if (position > 0 && position <= std::ssize(scope.outputs))
      add_reads(reads, scope.outputs[static_cast<std::size_t>(position - 1)].reads());
  }
  script_.clauses.push_back({kind, clause, std::move(reads)});
}

}  // namespace hw::lineage::names
