#include "analysis/bind/binder.hpp"

#include <algorithm>

#include "analysis/bind/sql_errors.hpp"
#include "analysis/compile/file_reads.hpp"
#include "base/text.hpp"
#include "duck/plain_query.hpp"
#include "duck/stand_in.hpp"
#include "duck/statement.hpp"

namespace hw::analysis {
namespace {

constexpr std::size_t kMostErrors = 10;

bool reads_files(const MappedSql& statement) { return !find_file_calls(statement.text()).empty(); }

bool is_one_query(const BindRequest& request) {
  const Script& script = *request.script;
  return request.manual == nullptr && !request.own && script.statements.size() == 1 &&
         !reads_files(script.statements[0]) && std::ranges::none_of(script.macros, reads_files);
}

std::optional<MappedSql> with_stand_ins(const BindRequest& request, const BindCatalog& catalog) {
  const Script& script = *request.script;
  if (request.manual != nullptr || request.own || script.statements.size() != 1 || !script.macros.empty())
    return std::nullopt;
  const auto reads = duck::plain_reads(script.statements[0].text());
  if (!reads) return std::nullopt;
  std::vector<MappedSql::Edit> edits;
  for (const auto& [name, offset, length, has_alias] : *reads) {
    const auto table = catalog.tables.find(name.key());
    auto call = table == catalog.tables.end() ? std::nullopt : duck::stand_in_for(name, *table->second.columns);
    if (!call) return std::nullopt;
    edits.push_back({offset, length, has_alias ? *call : duck::sql("{} AS {}", *call, duck::Identifier{name.table})});
  }
  return script.statements[0].edited(edits);
}

/// Of a column or a function.
std::optional<std::string> missing_name(const duck::SqlError& error) {
  if (error.subtype == "MISSING_ENTRY" && error.entry_type == "Scalar Function") return error.name;
  return missing_column(error);
}

/// The query with NULL in place of the column or call that the error is about, so that binding it finds the next one.
std::optional<MappedSql> without_missing_name(const PlacedError& placed) {
  const auto name = missing_name(placed.error);
  if (!name || !placed.error.position || *placed.error.position >= placed.statement.text().size()) return std::nullopt;
  const auto tokens = duck::tokenize(std::string_view(placed.statement.text()).substr(*placed.error.position));
  std::size_t next = 0;
  const auto parts = duck::read_dotted(tokens, next);
  if (parts.empty() || !iequals(parts.back(), *name)) return std::nullopt;
  if (next < tokens.size() && tokens[next].is("("))
    next = std::min(duck::closing_bracket(tokens, next) + 1, tokens.size());
  return placed.statement.edited({{*placed.error.position, tokens[next - 1].end(), duck::sql("(NULL)")}});
}

}  // namespace

std::optional<lineage::ScannedTable> find_scanned(const BindCatalog& catalog, std::string_view schema,
                                                  std::string_view table) {
  const auto found = catalog.tables.find(RelationName{std::string(schema), std::string(table)}.key());
  if (found == catalog.tables.end()) return std::nullopt;
  return lineage::ScannedTable{found->second.name, found->second.columns};
}

Binding named_as_in_lake(Binding binding) {
  for (Column& column : binding.columns) {
    if (column.name.find("_scratch.") == std::string::npos) continue;
    for (const std::string before : {"(", " "})
      column.name = replace_all(column.name, before + "_scratch.", before + "_lake.");
  }
  return binding;
}

void place_in_file(lineage::QueryFacts& facts, const MappedSql& statement, std::size_t skipped) {
  for (auto& column : facts.columns) {
    if (!column.offset) continue;
    const std::size_t end = statement.file_offset(*column.offset + skipped + column.length);
    column.offset = statement.file_offset(*column.offset + skipped);
    column.length = end - std::min(end, *column.offset);
  }
}

Binder::Binder(duck::Connection connection, const BindCatalog& catalog)
    : connection_(std::move(connection)), catalog_(catalog) {}

std::optional<PlacedError> Binder::create_macros(const Script& script) {
  for (const auto& macro : script.macros) {
    std::string& current = macros_[lower(duck::outline_statement(macro.text()).target.back())];
    if (current == macro.text()) continue;
    try {
      connection_.execute(macro.sql());
      current = macro.text();
    } catch (const duck::QueryFailure& failure) {
      return PlacedError{failure.error, macro};
    }
  }
  return std::nullopt;
}

BindOutcome Binder::finish_query(const MappedSql& query, const duck::BindResult& result) {
  if (const auto* bound = std::get_if<duck::Bound>(&result)) {
    const auto lookup = [&](std::string_view /*catalog*/, std::string_view schema, std::string_view table) {
      return find_scanned(catalog_, schema, table);
    };
    Binding binding{bound->columns, lineage::resolve_query(*bound, lookup)};
    place_in_file(binding.facts, query);
    return {std::make_shared<const Binding>(named_as_in_lake(std::move(binding)))};
  }
  std::vector<PlacedError> errors{{std::get<duck::SqlError>(result), query}};
  std::vector<std::string> missing{missing_name(errors[0].error).value_or("")};
  PlacedError last = errors[0];
  for (std::size_t round = 0; round < kMostErrors; ++round) {
    const auto patched = without_missing_name(last);
    if (!patched) break;
    const auto again = duck::bind_queries(connection_, {patched->sql()});
    const auto* error = std::get_if<duck::SqlError>(again.data());
    const auto name = error != nullptr ? missing_name(*error) : std::nullopt;
    if (!name) break;
    last = {*error, *patched};
    // The same name again may only be missing because a NULL now stands where it was selected.
    if (!contains_name(missing, *name)) errors.push_back(last);
    missing.push_back(*name);
  }
  return {nullptr, std::move(errors)};
}

std::vector<BindOutcome> Binder::bind_plain(const std::vector<BindRequest>& requests) {
  std::vector<std::pair<std::size_t, MappedSql>> plain;
  std::vector<duck::Sql> queries;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    auto query = with_stand_ins(requests[i], catalog_);
    if (query) queries.push_back(plain.emplace_back(i, std::move(*query)).second.sql());
  }
  std::vector<BindOutcome> outcomes(requests.size());
  const auto results = duck::bind_queries(connection_, queries);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const auto* bound = std::get_if<duck::Bound>(&results[i]);
    if (bound != nullptr && bound->plan) outcomes[plain[i].first] = finish_query(plain[i].second, results[i]);
  }
  return outcomes;
}

std::vector<BindOutcome> Binder::bind(const std::vector<BindRequest>& requests) {
  std::vector<BindOutcome> outcomes(requests.size());
  std::vector<std::size_t> plain;
  std::vector<duck::Sql> queries;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (!is_one_query(requests[i])) {
      outcomes[i] = bind_statements(connection_, catalog_, requests[i]);
    } else if (auto error = create_macros(*requests[i].script)) {
      outcomes[i].errors.push_back(std::move(*error));
    } else {
      plain.push_back(i);
      queries.push_back(requests[i].script->statements[0].sql());
    }
  }
  if (queries.empty()) return outcomes;
  const auto results = duck::bind_queries(connection_, queries);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    outcomes[plain[i]] = finish_query(requests[plain[i]].script->statements[0], results[i]);
  }
  return outcomes;
}

}  // namespace hw::analysis
