#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/values.hpp"

namespace hw::connect::databases {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;

const Code kNoSchemas{"HW0550", "SQLite has no schemas",
                      "A table of a SQLite file is named by itself. Put double quotes around a name that holds a dot."};

constexpr int kBusyMilliseconds = 5000;

std::optional<Type> named_type(const std::string& declared) {
  try {
    return parse_type(declared);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

/// A column with NUMERIC affinity, whose declared name is the only sign of what it holds.
RemoteColumn numeric_column(const std::string& declared) {
  RemoteColumn column{.column = {.type = default_decimal()}, .wire = {TypeId::Double}, .plain = false};
  const Type type = named_type(declared).value_or(Type{TypeId::Varchar});
  if (type.id == TypeId::Decimal && declared.find('(') == std::string::npos) {
    column.takes = Takes::AnyNumber;
    return column;
  }
  column.column.type = type;
  if (type.id != TypeId::Decimal) column.wire = {type.id == TypeId::Boolean ? TypeId::BigInt : TypeId::Varchar};
  return column;
}

/// Follows SQLite's rules of type affinity, in their order.
RemoteColumn column_of(const std::string& declared) {
  const std::string name = upper(declared);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (has("INT")) return exact_column({TypeId::BigInt});
  if (has("CHAR") || has("CLOB") || has("TEXT")) {
    RemoteColumn column = exact_column({TypeId::Varchar});
    if (const auto type = named_type(declared); type && type->id == TypeId::Varchar) column.column.type = *type;
    return column;
  }
  if (has("BLOB")) return exact_column({TypeId::Blob});
  if (name.empty() || name == "ANY") {
    return {.column = {.type = {TypeId::Varchar}}, .wire = {TypeId::Varchar}, .plain = false, .takes = Takes::Anything};
  }
  if (has("REAL") || has("FLOA") || has("DOUB")) return exact_column({TypeId::Double});
  return numeric_column(declared);
}

/// A value as text, after a letter for its storage class. SQLite prints a REAL with only 15 digits by itself.
Sql tagged(const std::string& column) {
  return sql(
      "CASE typeof({0}) WHEN 'text' THEN 't' || {0} WHEN 'integer' THEN 'i' || {0} "
      "WHEN 'real' THEN printf('r%!.20e', {0}) WHEN 'blob' THEN 'b' || hex({0}) END AS {0}",
      Identifier{column});
}

Sql untagged(const Column& column) {
  const Identifier name{column.name};
  const Sql rest = sql("{}[2:]", name);
  if (column.type.id == TypeId::Blob) {
    return sql(
        "CASE WHEN {0}[1] = 'b' THEN unhex({1}) WHEN {0}[1] = 't' THEN encode({1}) "
        "WHEN {0} IS NOT NULL THEN {2} END AS {0}",
        name, rest, refuse_value(column.name, rest, "is a number, and cannot be read as BLOB"));
  }
  return sql(
      "CASE {0}[1] WHEN 'r' THEN CAST(CAST({1} AS DOUBLE) AS VARCHAR) WHEN 'b' THEN {2} ELSE {1} END AS {0}", name,
      rest,
      refuse_value(column.name, sql("unhex({})", rest), "is a BLOB, and cannot be read as " + to_string(column.type)));
}

Sql cursor_filter(const Selection& selection) {
  if (!selection.cursor) return {};
  const auto& [column, value] = *selection.cursor;
  const Identifier name{column.name};
  const TypeId id = column.type.id;
  // Any number sorts before any text. What is of the other kind is read too, so that it is judged and not lost.
  if (is_numeric(id)) {
    const bool holds_text = find_column(selection.columns, column.name)->wire.id == TypeId::Varchar;
    if (!holds_text) return sql(" WHERE {0} >= {1} OR {0} IS NULL", name, Sql::trusted(value));
    return sql(" WHERE CAST({0} AS NUMERIC) >= {1} OR {0} IS NULL", name, Sql::trusted(value));
  }
  // A time may be written with any offset, so only its day is compared, with room to spare.
  const Sql bound = id == TypeId::Varchar ? sql("{} COLLATE BINARY", Literal{value})
                                          : sql("coalesce(date({}, '-2 days'), '')", Literal{value});
  return sql(" WHERE {0} >= {1} OR {0} < '' OR {0} IS NULL", name, bound);
}

class Sqlite final : public Session {
 public:
  Sqlite(duck::Connection& duck, const std::string& path, Access access) : Session(duck) {
    duck.load_extension("sqlite_scanner");
    attach(path, sql("TYPE sqlite, BUSY_TIMEOUT {}", kBusyMilliseconds), access);
  }

  /// The extension runs only statements that return rows.
  void execute(const Sql& statement) override {
    duck().execute(sql("SELECT count(*) FROM {}", remote(sql("{} RETURNING 1", statement))));
  }

  [[nodiscard]] Sql remote(const Sql& query) const override {
    return sql("sqlite_query({}, {})", Literal{alias()}, Literal{query.text()});
  }

  std::string default_schema() override { return "main"; }

  std::optional<RemoteTable> find_table(const RelationName& name) override {
    if (!iequals(name.schema, "main")) {
      throw Failure(kNoSchemas, "a SQLite file has no schema `" + name.schema + "`", {}, "name the table by itself");
    }
    const auto found = query(sql(R"(
      SELECT m.name AS a, c.name AS b, c.type, c."notnull", c.dflt_value IS NOT NULL AS c, c.hidden,
        c.pk = 1 AND upper(c.type) = 'INTEGER' AND max(c.pk) OVER () = 1 AS is_rowid
      FROM sqlite_master m, pragma_table_xinfo(m.name) c
      WHERE m.name = {} COLLATE NOCASE AND m.type IN ('table', 'view') AND c.hidden <> 1 ORDER BY c.cid)",
                                 Literal{name.table}));
    if (found.rows.empty()) return std::nullopt;
    RemoteTable table{.name = {"main", found.rows[0].text(0)}};
    for (const auto& row : found.rows) {
      RemoteColumn column = column_of(row.text(2));
      column.column.name = row.text(1);
      column.column.nullable = row.integer(3) == 0 && row.integer(6) == 0;
      column.native = row.text(2);
      column.loose = true;
      column.has_default = row.integer(4) != 0 || row.integer(6) != 0;
      column.generated = row.integer(5) != 0;
      table.columns.push_back(std::move(column));
    }
    return table;
  }

  RemoteColumns describe_query(const Sql& from) override {
    RemoteColumns columns;
    for (const auto& described : duck().describe(sql("FROM {}", remote(sql("SELECT * FROM {}", from))))) {
      columns.push_back(column_of(""));
      columns.back().column.name = described.name;
      columns.back().loose = true;
    }
    return columns;
  }

  Sql scan(const Selection& selection) override {
    if (!selection.cursor && selection.table && is_read_exactly(selection)) {
      // Each thread has a connection of its own, and in WAL mode a writer may commit between their starts.
      if (query(sql("SELECT * FROM pragma_journal_mode")).rows.at(0).text(0) == "wal") {
        duck().execute(sql("SET SESSION sqlite_disable_multithreaded_scans = true"));
      }
      const Sql names =
          duck::join_each(selection.columns, [](const auto& c) { return to_sql(Identifier{c.column.name}); });
      return sql("SELECT {} FROM {}", names, place(selection.table->name).local);
    }
    const Sql sent = duck::join_each(selection.columns, [](const auto& c) { return tagged(c.column.name); });
    const Sql received = duck::join_each(selection.columns, [](const auto& c) { return untagged(c.column); });
    return sql("SELECT {} FROM {}", received,
               remote(sql("SELECT {} FROM (SELECT * FROM {}{})", sent, selection.from, cursor_filter(selection))));
  }

  [[nodiscard]] RemoteColumn column_for(const Column& column) const override {
    const Type& type = column.type;
    if (type.id == TypeId::Variant) throw_unsupported(column, "sqlite");
    Type held{type.id == TypeId::Blob ? TypeId::Blob : TypeId::Varchar};
    if (is_numeric(type.id) && holds_every_value(type, {TypeId::Double})) held = {TypeId::Double};
    if (type.id == TypeId::Boolean || (is_numeric(type.id) && holds_every_value(type, {TypeId::BigInt}))) {
      held = {TypeId::BigInt};
    }
    RemoteColumn created = exact_column(held);
    created.native = to_string(held);
    return created;
  }

  void create_table(const RelationName& name, const Columns& columns, const project::Names& key) override {
    Columns held = columns;
    for (auto& column : held) column.type = column_for(column).wire;
    create(name, held, key);
  }

  void add_column(const Place& table, const Column& column) override {
    duck().execute(
        sql("ALTER TABLE {} ADD COLUMN {} {}", table.local, Identifier{column.name}, column_for(column).wire));
  }

  void drop_table(const Place& table) override { duck().execute(sql("DROP TABLE IF EXISTS {}", table.local)); }

  Place create_stage(const std::string& name, const RemoteTable& /*table*/, const RemoteColumns& columns,
                     std::size_t keys) override {
    Columns staged;
    for (const auto& column : columns) staged.push_back({staged_name(staged.size()), column.wire});
    project::Names key = column_names(staged);
    key.resize(keys);
    create({"main", name}, staged, key);
    Place stage = place({"main", name});
    stage.is_stage = true;
    return stage;
  }

  [[nodiscard]] bool keeps_nan() const override { return false; }

  [[nodiscard]] Sql same_key(const Sql& stored, const Sql& staged, const RemoteColumn& /*column*/,
                             bool /*nulls*/) const override {
    // The first can use the table's index, and the second the stage's. Only the second tells 'a' from 'A' everywhere.
    return sql("{0} IS {1} AND {1} IS {0} COLLATE BINARY", stored, staged);
  }

  void delete_matching(const Place& from, const Place& other, const Sql& match) override {
    if (!from.is_stage) return Session::delete_matching(from, other, match);
    // A join can use the stage's index where the table has none.
    execute(sql("DELETE FROM {} WHERE rowid IN (SELECT s.rowid FROM {} JOIN {} ON {})", from.remote, with_alias(from),
                with_alias(other), match));
  }

 private:
  /// The extension's own scan checks each value of an INTEGER, REAL or TEXT column, and converts all others freely.
  /// A declared type may be there to admit the values that it refuses.
  static bool is_read_exactly(const Selection& selection) {
    return std::ranges::all_of(selection.columns, [](const RemoteColumn& c) {
      const TypeId wanted = c.column.type.id;
      const bool checked = c.plain && !c.generated && c.wire.id != TypeId::Blob && wanted != TypeId::Blob;
      return checked && (c.wire.id == TypeId::Varchar || c.wire.id == wanted ||
                         (c.wire.id == TypeId::BigInt && is_integer(wanted)));
    });
  }

  void create(const RelationName& name, const Columns& columns, const project::Names& key) {
    const Sql table = place(name).local;
    duck().execute(sql("CREATE TABLE {} ({})", table, duck::column_definitions(columns)));
    if (key.empty()) return;
    const std::string index = "_headwater_key_" + hash_of(name.key()).hex();
    duck().execute(sql("CREATE INDEX {} ON {} ({})", Identifier{index}, table, duck::identifiers(key)));
  }
};

}  // namespace

std::unique_ptr<Session> open_sqlite(duck::Connection& duck, const std::string& path, Access access) {
  // A writer that was killed leaves its journal, and only a connection that may write can roll that back.
  std::error_code unreadable;  // attaching it says so
  const std::string journal = fs::weakly_canonical(path, unreadable).string() + "-journal";
  if (access == Access::Read && fs::exists(journal, unreadable))
    Sqlite(duck, path, Access::Write).query(sql("SELECT count(*) FROM sqlite_master"));
  return std::make_unique<Sqlite>(duck, path, access);
}

}  // namespace hw::connect::databases
