#include "dbt/lineage/plans.hpp"

#include <algorithm>
#include <utility>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "duck/bind.hpp"
#include "lineage/plan_resolver.hpp"

namespace hw::dbt {
namespace {

using duck::sql;

std::optional<Type> nearest_type(const std::string& spelled) {
  static const std::map<std::string, std::string> kOthers = {{"number", "DECIMAL(38,9)"},
                                                             {"bignumeric", "DOUBLE"},
                                                             {"float64", "DOUBLE"},
                                                             {"bytes", "BLOB"},
                                                             {"character", "VARCHAR"},
                                                             {"timestamp_ntz", "TIMESTAMP"},
                                                             {"timestamp_tz", "TIMESTAMPTZ"},
                                                             {"timestamp_ltz", "TIMESTAMPTZ"},
                                                             {"jsonb", "JSON"}};
  try {
    const auto other = kOthers.find(lower(spelled.substr(0, spelled.find_first_of(" ("))));
    const Type type = parse_type(other == kOthers.end() || spelled.ends_with("]") ? spelled : other->second);
    return type.id == TypeId::Other ? std::nullopt : std::optional(type);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Columns> typed_columns(const std::vector<ListedColumn>& listed) {
  Columns columns;
  for (const auto& column : listed) {
    auto type = nearest_type(column.type);
    if (!type || find_column(columns, column.name) != nullptr) return std::nullopt;
    columns.push_back({column.name, std::move(*type)});
  }
  return columns;
}

Planner::Planner(duck::Connection& connection, const Manifest& manifest)
    : connection_(connection), manifest_(manifest) {
  // Binding opens the files that a query names, and would install the extension of a function that it calls.
  connection_.execute(
      sql("SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; "
          "SET enable_external_access = false"));
}

void Planner::declare(std::size_t node, std::string relation, Columns columns) {
  // A query may qualify a column by its table's own name, so only the schema tells two tables apart.
  RelationName stand_in{"dbt_0", manifest_.nodes[node].identifier};
  for (int n = 1; !nodes_.emplace(stand_in.key(), node).second; ++n) stand_in.schema = "dbt_" + std::to_string(n);
  if (schemas_.insert(stand_in.schema).second)
    connection_.execute(sql("CREATE SCHEMA {}", duck::Identifier{stand_in.schema}));
  for (Column& column : columns) column.nullable = true;
  tables_[node] = {std::move(relation), std::move(columns), std::move(stand_in)};
}

duck::Sql Planner::bindable(const Request& request) {
  Edits edits;
  for (const Reference& reference : request.references) {
    Table& table = tables_.at(reference.node);
    edits.push_back({reference.offset, reference.length, duck::to_sql(table.stand_in).text()});
    if (std::exchange(table.created, true)) continue;
    try {
      connection_.execute(sql("CREATE TABLE {} ({})", table.stand_in, duck::column_definitions(table.columns)));
    } catch (const duck::QueryFailure&) {  // NOLINT(bugprone-empty-catch): those who read it then do not bind
    }
  }
  const MappedText edited = MappedText(request.model->sql.text()).edited(std::move(edits));
  const auto statement = duck::split_statements(edited.text()).at(0);
  return duck::Sql::trusted(edited.text().substr(statement.offset, statement.length));
}

std::vector<std::optional<Planned>> Planner::plan(const std::vector<Request>& requests) {
  const auto lookup = [&](std::string_view, std::string_view schema,
                          std::string_view name) -> std::optional<lineage::ScannedTable> {
    const auto found = nodes_.find(RelationName{std::string(schema), std::string(name)}.key());
    if (found == nodes_.end()) return std::nullopt;
    const Table& table = tables_.at(found->second);
    return lineage::ScannedTable{table.relation, &table.columns};
  };
  std::vector<duck::Sql> queries;
  for (const Request& request : requests) queries.push_back(bindable(request));
  constexpr std::size_t kBatch = 32;
  std::vector<std::optional<Planned>> planned(requests.size());
  parallel_for((queries.size() + kBatch - 1) / kBatch, [&](std::size_t batch, std::size_t /*worker*/) {
    const auto first = queries.begin() + static_cast<std::ptrdiff_t>(batch * kBatch);
    duck::Connection connection(connection_.database());
    std::size_t next = batch * kBatch;
    for (const auto& result :
         duck::bind_queries(connection, {first, first + std::min<std::ptrdiff_t>(kBatch, queries.end() - first)})) {
      if (const auto* bound = std::get_if<duck::Bound>(&result))
        planned[next] = {bound->columns, lineage::resolve_query(*bound, lookup)};
      ++next;
    }
  });
  return planned;
}

}  // namespace hw::dbt
