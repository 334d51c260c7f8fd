#include "dbt/lineage/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "dbt/lineage/nesting.hpp"

namespace hw::dbt {
namespace {

namespace syntax = lineage::syntax;

const Code kMissingColumn{"HW0707", "a dbt model reads a column that does not exist",
                          "Every column of the model's inputs is known, from their SQL or from catalog.json, and none "
                          "has this name. Either the model would fail in the warehouse, or catalog.json is older than "
                          "the manifest. What is computed from the column is opaque: no edge is guessed."};
const Code kStranger{
    "HW0708", "a dbt model reads a table that is no node of its project",
    "A table in compiled SQL joins the graph only where its database, schema and name are those of "
    "exactly one of the model's `ref()`s and `source()`s, or else of one node. What is read from any other is opaque."};

/// Whether a generic test's column is all that it reads.
bool reads_one_column(const Node& test) {
  return contains_name({"unique", "not_null", "accepted_values"}, test.test) && test.depends_on.size() == 1 &&
         column_named(test.test_arguments.text("column_name")) && test.config.text("where").empty();
}

/// Comments and layout leave it alone.
Hash hash_tokens(const std::string& text) {
  Hasher hasher;
  for (const duck::Token& token : duck::tokenize(text)) hasher.add(token.text);
  return hasher.finish();
}

Hash config_logic(const Node& node, const Hash& rows) {
  Hasher hasher;
  for (const char* key : {"incremental_strategy", "unique_key", "incremental_predicates", "strategy", "updated_at",
                          "check_cols", "hard_deletes", "invalidate_hard_deletes"}) {
    hasher.add(node.config.text(key));
  }
  return hasher.add(rows).finish();
}

/// A table that keeps its rows, or has a contract, has its columns in its own order and not its query's.
void take_listed_order(const std::vector<ListedColumn>& listed, NodeLineage& node) {
  if (listed.size() != node.relation.columns.size()) return;
  std::vector<lineage::GraphColumn> columns;
  std::vector<Hash> logic;
  for (const ListedColumn& wanted : listed) {
    const lineage::GraphColumn* column = node.find(wanted.name);
    if (column == nullptr) return;
    columns.push_back(*column);
    logic.push_back(node.logic.columns[static_cast<std::size_t>(column - node.relation.columns.data())]);
  }
  node.relation.columns = std::move(columns);
  node.logic.columns = std::move(logic);
}

/// As DuckDB does when it stores a query's result: the second `a` becomes `a_1`.
void number_repeats(Columns& columns) {
  syntax::NameSet seen;
  for (Column& column : columns) {
    const std::string name = column.name;
    for (int n = 1; !seen.insert(lower(column.name)).second; ++n) column.name = name + "_" + std::to_string(n);
  }
}

bool has_names(const NodeLineage& node, const Columns& columns) {
  return std::ranges::equal(node.relation.columns, columns,
                            [](const auto& a, const Column& b) { return iequals(a.name, b.name); });
}

}  // namespace

Resolver::Resolver(const Manifest& manifest, bool all_tests)
    : nodes(name_relations(manifest)),
      manifest_(manifest),
      connection_(duck::Database()),
      planner_(connection_, manifest),
      names_(manifest) {
  std::vector<bool> wanted;
  for (const Node& node : manifest.nodes) wanted.push_back(all_tests || !reads_one_column(node));
  models = parse_models(connection_, manifest, wanted, diagnostics);
  if (manifest.warehouse.is_duckdb()) {
    connection_.stream(duck::sql("SELECT DISTINCT function_name FROM duckdb_functions()"),
                       [&](const duck::Row& row) { functions_.insert(lower(row.text(0))); });
    // The binder knows these without the catalog.
    functions_.insert({"unnest", "unlist", "date"});
  }
  // Until a node is resolved, which in a cycle is too late, nothing is known of it.
  for (NodeLineage& node : nodes) node.relation.open = "its columns are unknown";
}

Reading Resolver::read(std::size_t node) const {
  const ModelSql& model = models[node];
  const std::vector<duck::Token> tokens = duck::tokenize(model.sql.text());
  Reading reading;
  const auto find_table = [&](const duck::syntax::Table& table) -> std::variant<syntax::KnownTable, std::string> {
    auto found = names_.find(node, tokens, table.offset.value_or(model.sql.text().size()));
    if (auto* reason = std::get_if<std::string>(&found))
      return reading.strangers.emplace_back(table.offset, *reason).second;
    const NodeLineage& parent = nodes[reading.references.emplace_back(std::get<Reference>(found)).node];
    syntax::KnownTable known{.relation = parent.relation.name, .open = parent.relation.open.has_value()};
    for (const lineage::GraphColumn& column : parent.relation.columns) known.columns.push_back(column.name);
    if (parent.open) known.lacks = parent.open->lacks();
    if (const auto& listed = manifest_.nodes[reading.references.back().node].cataloged) {
      for (const ListedColumn& column : *listed) {
        if (auto nesting = nesting_of(column.type)) known.nestings[lower(column.name)] = std::move(nesting);
      }
    }
    return known;
  };
  const auto& warehouse = manifest_.warehouse;
  const auto pseudo_columns = split(warehouse.pseudo_columns, ' ');
  const syntax::Rules rules{.duckdb_functions = warehouse.is_duckdb() ? &functions_ : nullptr,
                            .sees_aliases = warehouse.sees_aliases,
                            .has_row_values = warehouse.has_row_values,
                            .postgres_names = warehouse.postgres_names,
                            .has_lateral = std::ranges::any_of(
                                tokens, [](const duck::Token& t) { return t.is("lateral") || t.is("unnest"); }),
                            .quotes_pivot_values = warehouse.quotes_pivot_values,
                            .pseudo_columns = {pseudo_columns.begin(), pseudo_columns.end()}};
  reading.resolved = syntax::resolve_syntax(*model.query, find_table, rules);
  return reading;
}

/// A source, a seed, or a model whose SQL is unread.
void Resolver::take_listed(std::size_t node) {
  const Node& source = manifest_.nodes[node];
  NodeLineage& lineage = nodes[node];
  if (!source.is_query()) {
    lineage.relation.open = "its columns are not in catalog.json";
    return;
  }
  lineage.text = hash_of(source.compiled ? source.compiled->text : source.raw_code);
  lineage.logic.rows = lineage.text;
  lineage.relation.open = lineage.relation.opaque_rows = models[node].why_unread;
}

void Resolver::take_reading(std::size_t node, const syntax::Resolved& resolved) {
  NodeLineage& lineage = nodes[node];
  const auto* listed = whole_schema(manifest_.nodes[node]);
  const bool by_place = listed != nullptr && !resolved.open && listed->size() == resolved.columns.size();
  lineage.relation.columns.clear();
  lineage.logic = {.rows = resolved.opaque_rows ? lineage.text : resolved.rows_logic};
  for (const syntax::NamedColumn& column : resolved.columns) {
    std::string name = column.name;
    if (name.empty() && by_place) name = (*listed)[lineage.relation.columns.size()].name;
    if (name.empty()) name = lineage.places->item(column.facts.offset, "").text();
    if (name.empty()) name = "column " + std::to_string(lineage.relation.columns.size() + 1);
    lineage.add_column(name, column.facts);
  }
  lineage.open = resolved.open;
  lineage.relation.open = resolved.open ? std::optional(resolved.open->reason()) : std::nullopt;
  lineage.relation.influences = resolved.influences;
  lineage.relation.opaque_rows = resolved.opaque_rows;
}

/// The plan's edges replace the text's. Places and logic stay the text's, so that they do not change with the catalog.
void Resolver::take_plan(std::size_t node, const Planned& planned) {
  NodeLineage& lineage = nodes[node];
  lineage::Relation& relation = lineage.relation;
  const bool is_duckdb = manifest_.warehouse.is_duckdb();
  lineage.is_bound = true;
  if (relation.open || relation.columns.size() != planned.columns.size()) {
    relation.columns.clear();
    lineage.logic.columns.clear();
    for (const Column& column : planned.columns) lineage.add_column(column.name, {.origin = lineage::Opaque{}});
  }
  for (std::size_t i = 0; i < planned.columns.size(); ++i) {
    lineage::GraphColumn& column = relation.columns[i];
    const lineage::Origin& origin = planned.facts.columns[i].origin;
    if (!std::holds_alternative<lineage::Opaque>(origin) || std::holds_alternative<lineage::Opaque>(column.origin)) {
      column.origin = origin;
    }
    if (!is_duckdb) continue;
    column.name = planned.columns[i].name;
    column.type = to_string(planned.columns[i].type);
  }
  if (!planned.facts.opaque_rows || relation.opaque_rows) {
    relation.influences = planned.facts.influences;
    relation.opaque_rows = planned.facts.opaque_rows;
  }
  relation.open.reset();
  lineage.open.reset();
}

void Resolver::finish(std::size_t node, const Columns* bound) {
  const Node& source = manifest_.nodes[node];
  NodeLineage& lineage = nodes[node];
  if (source.kind == NodeKind::Snapshot) add_snapshot_columns(source, lineage);
  lineage.logic.rows = config_logic(source, lineage.logic.rows);
  const auto* listed = whole_schema(source);
  if (listed != nullptr) {
    const bool was_open = lineage.relation.open.has_value();
    const bool keeps_rows = source.kind == NodeKind::Snapshot || source.materialized() == "incremental";
    for (const ListedColumn& column : *listed) {
      // The catalog may have a column that the SQL has since dropped. A table that keeps its rows still has it.
      const bool may_have = keeps_rows || (was_open && (!lineage.open || lineage.open->read(column.name)));
      if (may_have && (!source.is_query() || lineage.find(column.name) == nullptr))
        lineage.add_open_column(column.name);
    }
    if (was_open || source.config.flag("contract.enforced") || keeps_rows) {
      take_listed_order(*listed, lineage);
    }
    lineage.relation.open.reset();
    lineage.open.reset();
  }
  if (bound != nullptr && has_names(lineage, *bound)) return planner_.declare(node, lineage.relation.name, *bound);
  if (listed == nullptr) return;
  if (auto typed = typed_columns(*listed); typed && has_names(lineage, *typed)) {
    planner_.declare(node, lineage.relation.name, std::move(*typed));
  }
}

void Resolver::report(std::size_t node, const Reading& reading) {
  const std::string& name = manifest_.nodes[node].name;
  const Places& places = *nodes[node].places;
  syntax::NameSet reported;
  for (const syntax::MissingColumn& column : reading.resolved.missing) {
    if (!reported.insert(lower(column.name)).second) continue;
    diagnostics.push_back(warning(kMissingColumn,
                                  fmt::format("`{}` reads `{}`, which its input does not have", name, column.name),
                                  places.name(column.offset), did_you_mean(column.name, column.candidates)));
  }
  for (const auto& [offset, reason] : reading.strangers) {
    // It may be one of the project's tables under a name written by hand.
    const std::string written = lower(places.name(offset).text());
    nodes[node].relation.reads_unknown |= std::ranges::any_of(manifest_.nodes, [&](const Node& other) {
      return other.kind != NodeKind::Test && &other != &manifest_.nodes[node] &&
             (written.empty() || written.find(lower(other.identifier)) != std::string::npos);
    });
    diagnostics.push_back(warning(kStranger, fmt::format("`{}`{}", name, reason.substr(std::string_view("it").size())),
                                  places.name(offset), "name each table once, with `ref()` or `source()`"));
  }
}

void Resolver::resolve_level(const std::vector<std::size_t>& level) {
  std::vector<std::pair<std::size_t, Reading>> bindable;
  std::vector<Planner::Request> requests;
  for (const std::size_t node : level) {
    throw_if_interrupted();
    if (!manifest_.nodes[node].is_query() || !models[node].query) {
      take_listed(node);
      finish(node, nullptr);
      continue;
    }
    nodes[node].places.emplace(manifest_.nodes[node], models[node], manifest_.warehouse);
    nodes[node].text = hash_tokens(models[node].sql.text());
    Reading reading = read(node);
    take_reading(node, reading.resolved);
    if (std::ranges::count(reading.references, node, &Reference::node) > 0) {
      // It reads its own table, whose columns are now known.
      reading = read(node);
      take_reading(node, reading.resolved);
    }
    if (reading.strangers.empty() && reading.resolved.same_in_duckdb &&
        std::ranges::all_of(reading.references, [&](const Reference& r) { return planner_.is_declared(r.node); })) {
      requests.push_back({&models[node], reading.references});
      bindable.emplace_back(node, std::move(reading));
    } else {
      report(node, reading);
      finish(node, nullptr);
    }
  }
  std::vector<std::optional<Planned>> plans = planner_.plan(requests);
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const auto& [node, reading] = bindable[i];
    if (plans[i]) number_repeats(plans[i]->columns);
    if (plans[i])
      take_plan(node, *plans[i]);
    else
      report(node, reading);
    finish(node, plans[i] ? &plans[i]->columns : nullptr);
  }
}

void Resolver::add_test(std::size_t test) {
  const Node& source = manifest_.nodes[test];
  if (source.depends_on.empty()) return;
  NodeLineage& owner = nodes[source.attached_to.value_or(source.depends_on.back())];
  lineage::Consumer consumer{.name = source.name, .span = nodes[test].relation.span};
  const auto column = column_named(source.test_arguments.text("column_name"));
  if (column && (source.attached_to || source.depends_on.size() == 1)) {
    const bool may_have = owner.open ? owner.open->read(*column).has_value() : owner.relation.open.has_value();
    if (may_have || owner.find(*column) != nullptr) consumer.reads.push_back({owner.relation.name, *column});
  }
  // A test fails by the rows that it returns, whatever their columns hold.
  if (models[test].query) {
    for (lineage::Input input : read(test).resolved.influences) {
      input.kind = lineage::EdgeKind::Identity;
      consumer.reads.push_back(std::move(input));
    }
  }
  owner.relation.tests.push_back(std::move(consumer));
}

void Resolver::resolve_all() {
  std::vector<std::size_t> order;
  for (std::vector<std::size_t>& level : levels_of(manifest_)) {
    std::erase_if(level, [&](std::size_t node) { return manifest_.nodes[node].kind == NodeKind::Test; });
    resolve_level(level);
    order.insert(order.end(), level.begin(), level.end());
  }
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (manifest_.nodes[node].kind == NodeKind::Test) add_test(node);
  }
  fill_open_columns(manifest_, order, nodes);
  for (const std::size_t node : order) describe_columns(manifest_.nodes[node], nodes[node].relation);
}

}  // namespace hw::dbt
