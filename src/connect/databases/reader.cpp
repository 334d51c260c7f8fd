#include "connect/databases/reader.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/databases/values.hpp"
#include "duck/convert.hpp"
#include "types/fit.hpp"
#include "types/storage.hpp"

namespace hw::connect::databases {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;

const Code kTableName{"HW0540", "malformed table name",
                      "A table of a database is named `table` or `schema.table`. Put double quotes around a part that "
                      "holds a dot."};
const Code kTableOrQuery{"HW0541", "a database source needs a table or a query",
                         "A source on a postgres, mysql, sqlite or duckdb connection takes either `table:` or "
                         "`query:`, and not both. The query is in the database's own SQL."};
const Code kNoTable{"HW0542", "the database has no such table",
                    "The source's `table:` is not in the database, or the connection's user may not see it."};
const Code kSourceColumns{"HW0543", "a source's columns cannot be stored",
                          "The lake tells columns apart without regard to case, and cannot hold every type. Read such "
                          "a table with `query:`, and rename or cast the column there."};

Sql bracketed(std::string_view query) {
  while ((query = trim(query)).ends_with(';')) query.remove_suffix(1);
  return sql("(\n{}\n)", Sql::trusted(std::string(query)));
}

Selection select_all(Session& session, const Options& options) {
  if (options.contains("table") == options.contains("query")) {
    throw Failure(kTableOrQuery, "the source needs either `table:` or `query:`", {}, "give exactly one of them");
  }
  if (options.contains("query")) {
    const Sql from = bracketed(options.at("query").get<std::string>());
    return {.from = from, .columns = session.describe_query(from)};
  }
  const RelationName name = parse_table_name(session, options.at("table").get<std::string>());
  const auto table = session.find_table(name);
  if (!table) {
    throw Failure(kNoTable, fmt::format("the database has no table `{}`", name.str()), {},
                  "check the name, and that the connection's user may read it");
  }
  return {.table = table, .from = session.place(table->name).remote, .columns = table->columns};
}

/// Gives each column the type in which it is read.
Selection select_typed(Session& session, const ReadRequest& request) {
  Selection selection = select_all(session, request.options);
  for (auto& remote : selection.columns) {
    Column& column = remote.column;
    if (find_column(selection.columns, column.name) != &remote) {
      throw Failure(kSourceColumns, fmt::format("the source has two columns named `{}`", column.name), {},
                    "give each a name of its own in a `query:`");
    }
    const Column* declared = hw::find_column(request.declared, column.name);
    if (declared != nullptr && (remote.loose || stands_in_for(session, remote, declared->type))) {
      column.type = declared->type;
    }
    if (column.type.id == TypeId::Varchar) column.type.width = 0;
  }
  return selection;
}

RemoteColumns only_declared(const RemoteColumns& all, const Columns& declared) {
  RemoteColumns kept;
  for (const auto& column : declared) {
    if (const auto* found = find_column(all, column.name)) kept.push_back(*found);
  }
  return kept.empty() ? all : kept;
}

/// Nothing where the database orders the column in another way than the lake does.
std::optional<CursorBound> comparable_cursor(duck::Connection& duck, const RemoteColumns& columns,
                                             const std::optional<CursorBound>& cursor) {
  const RemoteColumn* remote = cursor ? find_column(columns, cursor->column.name) : nullptr;
  if (remote == nullptr) return std::nullopt;
  const Type& type = remote->column.type;
  const TypeId id = type.id;
  const bool ordered = is_integer(id) || id == TypeId::Decimal || id == TypeId::Date || id == TypeId::Timestamp ||
                       id == TypeId::TimestampTz || id == TypeId::Varchar;
  if (!ordered || !holds_every_value(type, cursor->column.type)) return std::nullopt;
  Sql bound = sql("TRY_CAST({} AS {})", Literal{cursor->value}, type);
  if (id == TypeId::TimestampTz) bound = sql("make_timestamp(epoch_us({}))", bound);
  const duck::Row row = duck.query(sql("SELECT CAST({} AS VARCHAR)", bound)).rows.at(0);
  if (row.is_null(0)) return std::nullopt;
  return CursorBound{remote->column, row.text(0)};
}

Sql typed_rows(Session& session, const Selection& selection) {
  const Sql scan = session.scan(selection);
  const Columns arrived = session.duck().describe(scan);
  std::vector<Sql> values;
  for (std::size_t i = 0; i < arrived.size(); ++i) {
    const Column& wanted = selection.columns.at(i).column;
    values.push_back(sql("{} AS {}", from_wire(arrived[i], wanted.type), Identifier{wanted.name}));
  }
  return sql("SELECT {} FROM ({})", duck::join(values), scan);
}

}  // namespace

RelationName parse_table_name(Session& session, const std::string& text) {
  const auto parts = parse_dotted(text);
  if (!parts || parts->size() > 2) {
    throw Failure(kTableName, fmt::format("`{}` is not a table's name", text), {},
                  "write `table` or `schema.table`, with double quotes around a part that holds a dot");
  }
  return {parts->size() == 2 ? parts->front() : session.default_schema(), parts->back()};
}

Columns describe_source(Session& session, const ReadRequest& request) {
  Columns columns;
  for (const auto& remote : select_typed(session, request).columns) {
    const bool wanted = request.declared.empty() || hw::find_column(request.declared, remote.column.name) != nullptr;
    columns.push_back(wanted ? to_stored(remote.column, request.declared).to : remote.column);
  }
  return columns;
}

Assignment to_stored(const Column& column, const Columns& contract) {
  const auto stored = stored_type(column.type);
  if (const auto* refusal = std::get_if<Unstorable>(&stored)) {
    throw Failure(kSourceColumns,
                  fmt::format("`{}` is {}, but {}", column.name, to_string(column.type), refusal->reason), {},
                  "cast it in a `query:`");
  }
  Column to{column.name, std::get<Type>(stored), column.nullable};
  const Column* declared = hw::find_column(contract, column.name);
  if (declared != nullptr &&
      std::holds_alternative<Assignments>(fit_columns({column}, {*declared}, CastMode::Strict))) {
    to = *declared;
  }
  to.nullable = to.nullable && column.nullable;
  return {.from = column, .to = to};
}

Selection select_wanted(Session& session, const ReadRequest& request) {
  Selection selection = select_typed(session, request);
  selection.columns = only_declared(selection.columns, request.declared);
  return selection;
}

Scan stage_selection(Session& session, const Selection& selection, const ReadRequest& request) {
  Scan scan;
  Assignments assignments;
  for (const auto& remote : selection.columns) {
    assignments.push_back(to_stored(remote.column, request.declared));
    scan.columns.push_back(assignments.back().to);
  }
  const std::string file = request.attempt.staging / (random_id() + ".parquet");
  // A table is read in parts side by side, and putting those in order would hold half of it in memory.
  session.duck().execute(sql("COPY ({}) TO {} (FORMAT parquet, PRESERVE_ORDER {})",
                             duck::convert_query(typed_rows(session, selection), assignments), Literal{file},
                             !selection.table.has_value()));

  const Sql values = duck::join_each(scan.columns, [](const Column& column) {
    return sql("CAST({0} AS {1}) AS {0}", Identifier{column.name}, column.type);
  });
  scan.rows = sql("SELECT {} FROM read_parquet({}, hive_partitioning = false)", values, Literal{file});
  scan.staged = {file};
  return scan;
}

Scan read_source(Session& session, const ReadRequest& request) {
  duck::Connection& duck = session.duck();
  duck.execute(sql("BEGIN"));
  Selection selection = select_wanted(session, request);
  selection.cursor = comparable_cursor(duck, selection.columns, request.cursor);
  std::optional<std::int64_t> source_rows;
  if (selection.cursor && request.counts_rows)
    source_rows = session.query(sql("SELECT count(*) AS n FROM {} q", selection.from)).rows.at(0).integer(0);
  Scan scan = stage_selection(session, selection, request);
  scan.source_rows = source_rows;
  duck.execute(sql("ROLLBACK"));
  return scan;
}

}  // namespace hw::connect::databases
