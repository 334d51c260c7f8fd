#include <algorithm>
#include <list>

#include "analysis/bind/binder.hpp"
#include "analysis/compile/file_reads.hpp"
#include "analysis/compile/script_rules.hpp"
#include "base/text.hpp"

namespace hw::analysis {
namespace {

using duck::Identifier;
using duck::sql;
using duck::Verb;

struct Refused : std::exception {
  explicit Refused(PlacedError placed) : placed(std::move(placed)) {}
  PlacedError placed;
};

/// A table that the script itself fills, with what is known of its content so far.
struct Staged {
  Columns columns;
  lineage::QueryFacts facts;
};

lineage::QueryFacts facts_of_empty_table(const Columns& columns) {
  return {.columns = std::vector<lineage::ColumnFacts>(columns.size())};
}

class StatementBinder {
 public:
  StatementBinder(duck::Connection& connection, const BindCatalog& catalog, const BindRequest& request, bool swap_files)
      : connection_(connection), catalog_(catalog), request_(request), swap_files_(swap_files) {
    connection_.execute(sql("BEGIN"));
  }
  StatementBinder(const StatementBinder&) = delete;
  StatementBinder& operator=(const StatementBinder&) = delete;
  ~StatementBinder() { connection_.rollback(); }

  Binding bind() {
    const Script& script = *request_.script;
    for (const auto& macro : script.macros) execute(without_files(macro));
    if (request_.manual != nullptr) prepare_own_table();
    if (const auto& own = request_.own)
      connection_.execute(sql("CREATE TABLE {} ({})", own->name, duck::column_definitions(*own->columns)));
    Binding binding;
    for (const auto& original : script.statements) {
      const MappedSql statement = without_files(original);
      try {
        if (request_.manual == nullptr && &original == &script.statements.back()) {
          const Staged result = bind_query(statement, 0);
          binding = {result.columns, result.facts};
        } else {
          apply(statement);
        }
      } catch (const duck::QueryFailure& failure) {
        throw Refused({failure.error, statement});
      }
    }
    if (request_.manual != nullptr) {
      follow_later_runs();
      binding = {own_.columns, own_.facts};
    }
    for (const auto& [schema, file] : files_) binding.files.push_back(file);
    return binding;
  }

 private:
  void execute(const MappedSql& statement) {
    try {
      connection_.execute(statement.sql());
    } catch (const duck::QueryFailure& failure) {
      throw Refused({failure.error, statement});
    }
  }

  /// Nothing where it cannot be described alone, as when a macro's parameter is its path. It uses a connection of
  /// its own, because a file that fails to open would abort this one's transaction.
  std::optional<Columns> describe_file(const std::string& call) {
    if (catalog_.known_files) {
      const auto known = catalog_.known_files->find(call);
      return known == catalog_.known_files->end() ? std::nullopt : std::optional(known->second);
    }
    try {
      duck::Connection other(connection_.database());
      load_reader_extensions(other, call);
      return other.describe(sql("SELECT * FROM {}", duck::Sql::trusted(call)));
    } catch (const duck::QueryFailure&) {
      return std::nullopt;
    }
  }

  /// DuckDB cannot serialize a file's scan, so an empty table stands in for it. The table has the scan's default
  /// alias for its name, in a schema of its own.
  MappedSql without_files(const MappedSql& statement) {
    if (!swap_files_) return statement;
    std::vector<MappedSql::Edit> edits;
    for (auto& call : find_file_calls(statement.text())) {
      const auto columns = describe_file(call.read.call);
      if (!columns) continue;
      call.read.columns = *columns;
      const RelationName stand_in{"_file_" + random_id(), call.alias};
      connection_.execute(sql("CREATE SCHEMA {}; CREATE TABLE {} ({})", Identifier{stand_in.schema}, stand_in,
                              duck::column_definitions(*columns)));
      edits.push_back({call.offset, call.read.call.size(), duck::to_sql(stand_in)});
      files_.emplace_back(stand_in.schema, std::move(call.read));
    }
    return statement.edited(edits);
  }

  std::optional<lineage::ScannedTable> find(std::string_view catalog, std::string_view schema, std::string_view table) {
    if (catalog == "temp") {
      const auto staged = temporaries_.find(lower(table));
      if (staged == temporaries_.end()) return std::nullopt;
      return lineage::ScannedTable{std::string(table), &staged->second.columns, &staged->second.facts};
    }
    for (const auto& [stand_in, file] : files_) {
      if (stand_in == schema) return lineage::ScannedTable{file.name, &file.columns};
    }
    if (request_.manual != nullptr && request_.manual->name == RelationName{std::string(schema), std::string(table)}) {
      // What it holds from earlier runs came from these same statements, so it is no relation of its own.
      return lineage::ScannedTable{request_.manual->name.str(), &own_.columns, &own_.facts};
    }
    if (request_.own && request_.own->name == RelationName{std::string(schema), std::string(table)})
      return lineage::ScannedTable{request_.own->name.str(), request_.own->columns};
    return find_scanned(catalog_, schema, table);
  }

  lineage::TableLookup lookup() {
    return [this](std::string_view catalog, std::string_view schema, std::string_view table) {
      return find(catalog, schema, table);
    };
  }

  static const duck::Bound& bound_or_throw(duck::BindResult& result, const MappedSql& statement, std::size_t skipped) {
    auto* error = std::get_if<duck::SqlError>(&result);
    if (error == nullptr) return std::get<duck::Bound>(result);
    if (error->position) *error->position += skipped;
    throw Refused({*error, statement});
  }

  Staged bind_query(const MappedSql& statement, std::size_t skipped) {
    auto results = duck::bind_queries(connection_, {duck::Sql::trusted(statement.text().substr(skipped))});
    const duck::Bound& bound = bound_or_throw(results[0], statement, skipped);
    Staged result{bound.columns, lineage::resolve_query(bound, lookup())};
    place_in_file(result.facts, statement, skipped);
    return result;
  }

  void prepare_own_table() {
    const project::Node& node = *request_.manual;
    if (creates_table(*request_.script, node.name)) return;
    connection_.execute(sql("CREATE TABLE {} ({})", node.name, duck::column_definitions(node.write.contract->columns)));
    own_.columns = connection_.describe(sql("FROM {}", node.name));
    own_.facts = facts_of_empty_table(own_.columns);
  }

  /// Follows a CREATE TABLE or ALTER TABLE. A column keeps its facts for as long as it keeps its name.
  void reshape(Staged& table, const duck::StatementOutline& outline) {
    const auto name =
        duck::join_each(outline.target, [](const auto& part) { return duck::to_sql(Identifier{part}); }, ".");
    const Staged before = table;
    table.columns = connection_.describe(sql("FROM {}", name));
    table.facts.columns.clear();
    for (const auto& column : table.columns) {
      const Column* same = find_column(before.columns, column.name);
      if (same != nullptr && same->type == column.type) {
        table.facts.columns.push_back(before.facts.columns[same - before.columns.data()]);
      } else if (outline.verb == Verb::Alter) {
        table.facts.columns.push_back(lineage::opaque_facts(1, "ALTER TABLE makes this column").columns[0]);
      } else {
        table.facts.columns.emplace_back();
      }
    }
  }

  void create_table_as(const MappedSql& statement, const duck::StatementOutline& outline, Staged& table) {
    const std::size_t query = *outline.query_offset;
    const Staged result = bind_query(statement, query);
    connection_.execute(
        statement.edited({{query, statement.text().size() - query, duck::empty_select(result.columns)}}).sql());
    reshape(table, outline);
    table.facts = result.facts;
  }

  void write(const MappedSql& statement, Staged& table) {
    auto result = duck::bind_write(connection_, statement.sql());
    const duck::Bound& bound = bound_or_throw(result, statement, 0);
    lineage::QueryFacts facts = table.facts;
    for (auto& column : facts.columns) column.offset.reset();
    lineage::resolve_write(bound, lookup(), facts);
    place_in_file(facts, statement);
    keep_places(table.facts, facts, false);
    table.facts = std::move(facts);
    writes_.push_back({bound, &table, table.columns});
  }

  static void keep_places(const lineage::QueryFacts& before, lineage::QueryFacts& after, bool all) {
    for (std::size_t i = 0; i < after.columns.size(); ++i) {
      if (after.columns[i].offset && !all) continue;
      after.columns[i].offset = before.columns[i].offset;
      after.columns[i].length = before.columns[i].length;
    }
  }

  /// A manual table keeps its rows, so what one run wrote flows through the next run's statements. Each round
  /// carries a value at least one column further.
  void follow_later_runs() {
    const lineage::QueryFacts first_run = own_.facts;
    for (std::size_t round = 0; round < own_.columns.size() && writes_.size() > 1; ++round) {
      for (const auto& [bound, table, columns] : writes_) {
        if (same_shape(columns, table->columns)) lineage::resolve_write(bound, lookup(), table->facts);
      }
    }
    keep_places(first_run, own_.facts, true);
  }

  void apply(const MappedSql& statement) {
    const auto outline = duck::outline_statement(statement.text());
    if (outline.verb == Verb::Query) {
      bind_query(statement, 0);
      return;
    }
    if (outline.verb == Verb::Comment) return;
    const bool is_table = outline.verb == Verb::Write || outline.object == "TABLE";
    if (!is_table || outline.verb == Verb::Drop || outline.target.empty()) return execute(statement);

    const bool is_own = request_.manual != nullptr && names_table(outline, request_.manual->name);
    Staged& table = is_own ? own_ : temporaries_[lower(outline.target.back())];
    if (outline.verb == Verb::Write) {
      write(statement, table);
    } else if (outline.query_offset) {
      create_table_as(statement, outline, table);
    } else if (!sets_lake_layout(statement)) {
      execute(statement);
      reshape(table, outline);
    }
  }

  /// Only a DuckLake table takes these.
  static bool sets_lake_layout(const MappedSql& statement) {
    const auto tokens = duck::tokenize(statement.text());
    return tokens[0].is("alter") &&
           std::ranges::any_of(tokens, [](const duck::Token& t) { return t.is("partitioned") || t.is("sorted"); });
  }

  duck::Connection& connection_;
  const BindCatalog& catalog_;
  const BindRequest& request_;
  bool swap_files_;
  std::list<std::pair<std::string, FileRead>> files_;  ///< with the schema of the table that stands in for each
  std::map<std::string, Staged> temporaries_;
  Staged own_;
  struct Write {
    duck::Bound statement;
    Staged* table;
    Columns columns;  ///< that the table had then
  };
  std::vector<Write> writes_;
};

BindOutcome attempt(duck::Connection& connection, const BindCatalog& catalog, const BindRequest& request,
                    bool swap_files) {
  try {
    return {std::make_shared<const Binding>(
        named_as_in_lake(StatementBinder(connection, catalog, request, swap_files).bind()))};
  } catch (const Refused& refused) {
    return {nullptr, {refused.placed}};
  } catch (const duck::QueryFailure& failure) {
    const Script& script = *request.script;
    return {nullptr, {{failure.error, script.statements.empty() ? script.macros.back() : script.statements.front()}}};
  }
}

}  // namespace

BindOutcome bind_statements(duck::Connection& connection, const BindCatalog& catalog, const BindRequest& request) {
  BindOutcome swapped = attempt(connection, catalog, request, true);
  if (swapped.binding || catalog.known_files) return swapped;
  // A stand-in lacks a reader's virtual columns, such as `filename`, so DuckDB has the last word.
  return attempt(connection, catalog, request, false);
}

}  // namespace hw::analysis
