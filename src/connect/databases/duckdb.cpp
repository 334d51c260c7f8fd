#include <algorithm>

#include "connect/databases/values.hpp"

namespace hw::connect::databases {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;

class DuckDb final : public Session {
 public:
  DuckDb(duck::Connection& duck, const std::string& path, Access access) : Session(duck), access_(access) {
    attach(path, sql("TYPE duckdb"), access);
    // A source's query names the file's tables. Only a read has a connection to itself.
    if (access == Access::Read) duck.execute(sql("USE {}", Identifier{alias()}));
  }

  ~DuckDb() override {
    if (access_ != Access::Read) return;
    duck().rollback();
    try {
      duck().execute(sql("RESET search_path"));
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): after Ctrl-C
    }
  }

  void execute(const Sql& statement) override { duck().execute(statement); }

  [[nodiscard]] Sql remote(const Sql& query) const override { return sql("({})", query); }

  [[nodiscard]] Place place(const RelationName& table) const override {
    const Sql name = Session::place(table).local;
    return {name, name};
  }

  std::string default_schema() override { return "main"; }

  std::optional<RemoteTable> find_table(const RelationName& name) override {
    const Sql table = place(name).local;
    duck::Table facts;
    try {
      facts = duck().query(sql(R"(SELECT "null" = 'YES', "default" IS NOT NULL FROM (DESCRIBE {}))", table));
    } catch (const duck::QueryFailure& failure) {
      if (failure.error.type == "catalog") return std::nullopt;
      throw;
    }
    RemoteColumns columns = describe_query(table);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].column.nullable = facts.rows.at(i).boolean(0);
      columns[i].has_default = facts.rows.at(i).boolean(1);
    }
    return RemoteTable{name, std::move(columns)};
  }

  RemoteColumns describe_query(const Sql& from) override {
    RemoteColumns columns;
    for (const auto& column : duck().describe(sql("SELECT * FROM {}", from))) columns.push_back(column_for(column));
    return columns;
  }

  Sql scan(const Selection& selection) override {
    const Sql names =
        duck::join_each(selection.columns, [](const auto& c) { return to_sql(Identifier{c.column.name}); });
    return sql("SELECT {} FROM {}{}", names, selection.from, cursor_filter(selection));
  }

  [[nodiscard]] RemoteColumn column_for(const Column& column) const override {
    return {.column = column, .wire = column.type, .native = to_string(column.type)};
  }

  void create_table(const RelationName& name, const Columns& columns, const project::Names& /*key*/) override {
    execute(sql("CREATE SCHEMA IF NOT EXISTS {}.{}; CREATE TABLE {} ({})", Identifier{alias()}, Identifier{name.schema},
                place(name).local, duck::column_definitions(columns)));
  }

  Place create_stage(const std::string& name, const RemoteTable& /*table*/, const RemoteColumns& columns,
                     std::size_t /*keys*/) override {
    Columns staged;
    for (const auto& column : columns) staged.push_back({staged_name(staged.size()), column.wire});
    execute(sql("CREATE TEMP TABLE {} ({})", Identifier{name}, duck::column_definitions(staged)));
    const Sql stage = sql("temp.main.{}", Identifier{name});
    return {stage, stage, true};
  }

  /// DuckDB loads a table's indexes at the first INSERT. Keys that were deleted before that would still count as taken.
  void begin_write(const RelationName& name, project::SinkMode /*mode*/) override {
    const auto table = find_table(name);
    if (!table) return;
    // A generated column shows as one with a default.
    const auto column = std::ranges::min_element(table->columns, {}, &RemoteColumn::has_default);
    execute(sql("INSERT INTO {} ({}) SELECT NULL WHERE false", place(name).local, Identifier{column->column.name}));
  }

  [[nodiscard]] Sql same_key(const Sql& stored, const Sql& staged, const RemoteColumn& /*column*/,
                             bool /*nulls*/) const override {
    return sql("{} IS NOT DISTINCT FROM {}", stored, staged);
  }

 private:
  static Sql cursor_filter(const Selection& selection) {
    if (!selection.cursor) return {};
    const auto& [column, value] = *selection.cursor;
    const std::string bound = column.type.id == TypeId::TimestampTz ? value + "+00" : value;
    // The column may have a collation.
    const Sql bytewise = column.type.id == TypeId::Varchar
                             ? sql("encode({}) >= encode({})", Identifier{column.name}, Literal{bound})
                             : sql("{} >= {}", Identifier{column.name}, Literal{bound});
    return sql(" WHERE {} OR {} IS NULL", bytewise, Identifier{column.name});
  }

  Access access_;
};

}  // namespace

std::unique_ptr<Session> open_duckdb(duck::Connection& duck, const std::string& path, Access access) {
  return std::make_unique<DuckDb>(duck, path, access);
}

}  // namespace hw::connect::databases
