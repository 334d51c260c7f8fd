#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/values.hpp"

namespace hw::connect::databases {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;

/// The types that mean the same on both sides, by their name in `pg_type`.
const std::map<std::string, TypeId, std::less<>> kSameTypes{
    {"bool", TypeId::Boolean},        {"int2", TypeId::SmallInt},
    {"int4", TypeId::Integer},        {"int8", TypeId::BigInt},
    {"float4", TypeId::Float},        {"float8", TypeId::Double},
    {"text", TypeId::Varchar},        {"bytea", TypeId::Blob},
    {"date", TypeId::Date},           {"time", TypeId::Time},
    {"timetz", TypeId::TimeTz},       {"uuid", TypeId::Uuid},
    {"timestamp", TypeId::Timestamp}, {"timestamptz", TypeId::TimestampTz},
    {"interval", TypeId::Interval}};

/// What `atttypmod` adds to a length or a precision.
constexpr int kModifierOffset = 4;
constexpr int kLongestVarchar = 10485760;

RemoteColumn text_column() {
  RemoteColumn column = exact_column({TypeId::Varchar});
  column.plain = false;
  return column;
}

RemoteColumn numeric_column(int modifier) {
  if (modifier < 0) return wide_number(std::nullopt);
  const int precision = (modifier - kModifierOffset) >> 16;
  const int scale = (modifier - kModifierOffset) & 0x7ff;
  // A negative scale reads as a large one.
  if (scale > precision) return text_column();
  return precision > 38 ? wide_number(scale) : exact_column(decimal_type(precision, scale));
}

/// Any type that DuckDB lacks is text, as PostgreSQL prints and parses it.
RemoteColumn column_of(std::string_view type, int modifier) {
  if (type == "numeric") return numeric_column(modifier);
  RemoteColumn column = text_column();
  if (const auto same = kSameTypes.find(type); same != kSameTypes.end()) {
    column = exact_column({same->second});
    if (modifier >= 0 && type != "interval") column.digits = modifier;
  } else if (type == "varchar" || type == "bpchar") {
    column.column.type.width = std::max(0, modifier - kModifierOffset);
    column.plain = type == "varchar";
  } else if (type == "json" || type == "jsonb") {
    column.column.type = {TypeId::Json};
  } else if (type.starts_with('_')) {
    const RemoteColumn element = column_of(type.substr(1), modifier);
    column.column.type = list_type(element.plain ? element.wire : Type{TypeId::Varchar});
    column.wire = column.column.type;
  }
  return column;
}

/// The name in `pg_type` of the type that means the same, if there is one.
std::optional<std::string> same_type(const Type& type) {
  if (type.id == TypeId::Decimal) return fmt::format("numeric({},{})", type.width, type.scale);
  const auto same = std::ranges::find(kSameTypes, type.id, [](const auto& entry) { return entry.second; });
  return same == kSameTypes.end() ? std::nullopt : std::optional(same->first);
}

Type widened(const Type& type) {
  switch (type.id) {
    case TypeId::TinyInt:
    case TypeId::UTinyInt:
      return {TypeId::SmallInt};
    case TypeId::USmallInt:
      return {TypeId::Integer};
    case TypeId::UInteger:
      return {TypeId::BigInt};
    case TypeId::UBigInt:
      return decimal_type(20, 0);
    case TypeId::TimestampS:
    case TypeId::TimestampMs:
      return {TypeId::Timestamp};
    default:
      return type;
  }
}

/// DuckDB writes text arrays in the binary format, which alone keeps the word NULL apart from NULL, only as varchar[].
std::string wire_type(const Type& wire) {
  if (wire.id == TypeId::List) return wire_type(wire.fields.at(0).type) + "[]";
  return wire.id == TypeId::Varchar ? "varchar" : same_type(wire).value();
}

/// DuckDB's extension reads a NUMERIC's NaN as 0, in an array too. So these pass as text.
bool holds_decimals(const Type& wire) {
  return (wire.id == TypeId::List ? wire.fields.at(0).type : wire).id == TypeId::Decimal;
}

Type read_as(const Type& wire) {
  if (!holds_decimals(wire)) return wire;
  return wire.id == TypeId::List ? list_type({TypeId::Varchar}) : Type{TypeId::Varchar};
}

/// A subquery of one row: `type` and `modifier`, as `column_of` takes them, with every domain seen through.
Sql base_type(const Sql& type, const Sql& modifier) {
  return sql(R"(
    LATERAL (
      WITH RECURSIVE chain(type, modifier, arrays, depth) AS (
        SELECT {}, {}, 0, 0
        UNION ALL
        SELECT CASE WHEN p.typtype = 'd' THEN p.typbasetype ELSE p.typelem END,
          CASE WHEN p.typtype = 'd' THEN p.typtypmod ELSE chain.modifier END, arrays + (p.typtype <> 'd')::int, depth + 1
        FROM chain JOIN pg_type p ON p.oid = chain.type
        WHERE p.typtype = 'd' OR (p.typcategory = 'A' AND left(p.typname, 1) = '_'))
      SELECT repeat('_', arrays) || CASE WHEN p.typnamespace = 'pg_catalog'::regnamespace THEN p.typname::text ELSE '' END
        AS type, modifier
      FROM chain JOIN pg_type p ON p.oid = chain.type ORDER BY depth DESC LIMIT 1))",
             type, modifier);
}

class Postgres final : public Session {
 public:
  Postgres(duck::Connection& duck, const Options& login, Access access) : Session(duck) {
    duck.load_extension("postgres_scanner");
    // A write must see what another attempt committed while it waited for the lock.
    attach_server(sql("postgres"), login, access == Access::Write ? sql(", ISOLATION_LEVEL 'read committed'") : Sql(),
                  access);
  }

  void execute(const Sql& statement) override {
    // libpq would print notices on stderr.
    const Sql quiet = sql("SET LOCAL client_min_messages = error; {}", statement);
    duck().execute(sql("CALL postgres_execute({}, {})", Literal{alias()}, Literal{quiet.text()}));
  }

  [[nodiscard]] Sql remote(const Sql& query) const override {
    return sql("postgres_query({}, {})", Literal{alias()}, Literal{query.text()});
  }

  std::string default_schema() override { return "public"; }

  std::optional<RemoteTable> find_table(const RelationName& name) override {
    const auto found =
        query(sql(R"(
      SELECT r.nspname::text, r.relname::text, a.attname::text, base.type, base.modifier,
        format_type(t.oid, -1) AS native, a.attnotnull OR d.typnotnull AS required,
        a.atthasdef OR a.attidentity <> '' OR d.typdefault IS NOT NULL AS has_default,
        a.attgenerated <> '' AS generated, d.typtype = 'd' OR r.refuses_copy AS is_special, a.attndims > 1 AS is_matrix
      FROM (SELECT c.oid, n.nspname, c.relname, c.relkind = 'v' OR c.relrowsecurity AS refuses_copy
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE lower(n.nspname) = lower({0}::name) AND lower(c.relname) = lower({1}::name)
              AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
            ORDER BY n.nspname = {0} DESC, c.relname = {1} DESC, c.oid LIMIT 1) r
      JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
      JOIN pg_type d ON d.oid = a.atttypid
      JOIN pg_type t ON t.oid = CASE WHEN d.typtype = 'd' THEN d.typbasetype ELSE d.oid END
      CROSS JOIN {2} base
      ORDER BY a.attnum)",
                  Literal{name.schema}, Literal{name.table}, base_type(sql("a.atttypid"), sql("a.atttypmod"))));
    if (found.rows.empty()) return std::nullopt;
    RemoteTable table{.name = {found.rows[0].text(0), found.rows[0].text(1)}};
    for (const auto& row : found.rows) {
      RemoteColumn column = row.boolean(10) ? text_column() : column_of(row.text(3), static_cast<int>(row.integer(4)));
      column.column.name = row.text(2);
      column.column.nullable = !row.boolean(6);
      column.native = row.text(5);
      column.has_default = row.boolean(7);
      column.generated = row.boolean(8);
      column.plain = column.plain && !row.boolean(9);
      table.columns.push_back(std::move(column));
    }
    return table;
  }

  RemoteColumns describe_query(const Sql& from) override {
    const Columns described = duck().describe(sql("FROM {}", remote(sql("SELECT * FROM {} q", from))));
    const Sql types = duck::join_each(
        described, [](const Column& column) { return sql("pg_typeof(q.{})::oid", Identifier{column.name}); });
    const duck::Table bases = query(
        sql("SELECT base.type, base.modifier FROM (SELECT 1) one LEFT JOIN (SELECT * FROM {} q LIMIT 0) q ON true, "
            "unnest(ARRAY[{}]) WITH ORDINALITY AS given(type, place), {} base ORDER BY given.place",
            from, types, base_type(sql("given.type"), sql("-1"))));
    RemoteColumns columns;
    for (std::size_t i = 0; i < described.size(); ++i) {
      const Type& type = described[i].type;
      const duck::Row& base = bases.rows.at(i);
      columns.push_back(type.id == TypeId::Decimal ? exact_column(type)
                                                   : column_of(base.text(0), static_cast<int>(base.integer(1))));
      columns.back().column.name = described[i].name;
    }
    return columns;
  }

  Sql scan(const Selection& selection) override {
    const bool plain = std::ranges::all_of(selection.columns, &RemoteColumn::plain);
    if (selection.table && plain && !selection.cursor) {
      if (const auto parallel = table_scan(selection)) return *parallel;
    }
    const Sql values = duck::join_each(selection.columns, [](const RemoteColumn& remote) {
      return sql("{0}::{1} AS {0}", Identifier{remote.column.name}, Sql::trusted(wire_type(read_as(remote.wire))));
    });
    const Sql rows = remote(sql("SELECT {} FROM {} q{}", values, selection.from, cursor_filter(selection)));
    const Sql typed = duck::join_each(selection.columns, [](const RemoteColumn& remote) {
      const Identifier name{remote.column.name};
      if (!holds_decimals(remote.wire)) return to_sql(name);
      const Sql has_nan =
          remote.wire.id == TypeId::List ? sql("list_contains({}, 'NaN')", name) : sql("{} = 'NaN'", name);
      return sql("CASE WHEN {3} THEN {1} ELSE CAST({0} AS {2}) END AS {0}", name, refuse_nan(remote), remote.wire,
                 has_nan);
    });
    return sql("SELECT {} FROM {}", typed, rows);
  }

  [[nodiscard]] RemoteColumn column_for(const Column& column) const override {
    const Type type = widened(column.type);
    if (type.id == TypeId::Variant) throw_unsupported(column, "postgres");
    RemoteColumn created = exact_column(type);
    const Type* element = type.id == TypeId::List ? &type.fields.at(0).type : nullptr;
    if (type.id == TypeId::Varchar && type.width > 0 && type.width <= kLongestVarchar) {
      created.native = fmt::format("varchar({})", type.width);
    } else if (const auto same = same_type(type)) {
      created.native = *same;
    } else if (element != nullptr && same_type(*element)) {
      created.native = *same_type(*element) + "[]";
    } else {
      // jsonb would reorder keys.
      const std::string name = is_nested(type.id) || type.id == TypeId::Json ? "json" : "text";
      created = column_of(name, -1);
      created.native = name;
    }
    return created;
  }

  void create_table(const RelationName& name, const Columns& columns, const project::Names& key) override {
    // IF NOT EXISTS does not hold against another transaction that is creating the same thing.
    execute(sql("SELECT pg_advisory_xact_lock(hashtext('headwater create ' || {}))", Literal{name.schema}));
    const auto schemas =
        query(sql("SELECT nspname::text FROM pg_namespace WHERE lower(nspname) = lower({0}::name) "
                  "ORDER BY nspname = {0} DESC",
                  Literal{name.schema}));
    if (schemas.rows.empty()) execute(sql("CREATE SCHEMA {}", Identifier{name.schema}));
    if (find_table(name)) return;
    const RelationName table{schemas.rows.empty() ? name.schema : schemas.rows[0].text(0), name.table};
    execute(sql("CREATE TABLE {} ({})", table, definitions(columns)));
    if (key.empty()) return;
    project::Names names;
    bool nullable = false;
    for (const auto& part : key) {
      names.push_back(hw::find_column(columns, part)->name);
      nullable = nullable || hw::find_column(columns, part)->nullable;
    }
    execute(nullable ? sql("CREATE UNIQUE INDEX ON {} ({})", table, duck::identifiers(names))
                     : sql("ALTER TABLE {} ADD PRIMARY KEY ({})", table, duck::identifiers(names)));
  }

  Place create_stage(const std::string& name, const RemoteTable& /*table*/, const RemoteColumns& columns,
                     std::size_t /*keys*/) override {
    std::vector<Sql> staged;
    for (const auto& column : columns) {
      staged.push_back(sql("{} {}", Identifier{staged_name(staged.size())}, Sql::trusted(wire_type(column.wire))));
    }
    execute(sql("CREATE TEMPORARY TABLE {} ({})", Identifier{name}, duck::join(staged)));
    Place stage = place({"pg_temp", name});
    stage.is_stage = true;
    return stage;
  }

  void begin_write(const RelationName& name, project::SinkMode mode) override {
    if (mode == project::SinkMode::Append) return;
    // Two writers at once would each keep the other's rows. Readers are not held up.
    if (const auto table = find_table(name)) execute(sql("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", table->name));
  }

  void copy(const Place& table, const std::vector<std::string>& columns, const Sql& rows) override {
    Session::copy(table, columns, rows);
    if (table.is_stage) execute(sql("ANALYZE {}", table.remote));
  }

  [[nodiscard]] Sql unstaged(const Sql& value, const RemoteColumn& column) const override {
    return column.plain ? value : sql("CAST({} AS {})", value, Sql::trusted(column.native));
  }

  [[nodiscard]] Sql same_key(const Sql& stored, const Sql& staged, const RemoteColumn& column,
                             bool nulls) const override {
    if (!nulls) return sql("{} = {}", stored, staged);
    // IS NOT DISTINCT FROM would compare every pair of rows. Arrays compare NULLs as equal, and can be hashed.
    return sql("ARRAY[{0}] = ARRAY[CAST({1} AS {2})] AND ({0} IS NULL) = ({1} IS NULL)", stored, staged,
               Sql::trusted(column.native));
  }

 private:
  static Sql refuse_nan(const RemoteColumn& remote) {
    return refuse_value(remote.column.name, sql("'NaN'"), "cannot be read as " + to_string(remote.wire));
  }

  /// Whether DuckDB's extension gives all of its connections one snapshot. Without a word, it does not on a standby,
  /// on what it takes for Aurora, which is any server with Amazon's settings, or where it may not export one.
  bool shares_snapshot() {
    const auto answer = query(sql(R"(
      SELECT NOT pg_is_in_recovery() AND NOT EXISTS (SELECT FROM pg_settings WHERE name LIKE 'rds%')
        AND has_function_privilege(to_regprocedure('pg_export_snapshot()')::oid, 'execute')
        AND has_table_privilege(to_regclass('pg_stat_wal_receiver')::oid, 'select') AS shares)"));
    return answer.rows.at(0).boolean(0);
  }

  /// DuckDB's own scan, which reads a table through several connections. Nothing where it would find another table,
  /// or see several states of this one.
  std::optional<Sql> table_scan(const Selection& selection) {
    if (!shares_snapshot()) return std::nullopt;
    const RelationName& name = selection.table->name;
    const Sql namesakes =
        sql("SELECT 1 AS one FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE "
            "lower(n.nspname) = lower({}::name) AND lower(c.relname) = lower({}::name)",
            Literal{name.schema}, Literal{name.table});
    if (query(namesakes).rows.size() > 1) return std::nullopt;
    std::vector<Sql> names;
    std::vector<Sql> nans;
    for (const auto& remote : selection.columns) {
      names.push_back(to_sql(Identifier{remote.column.name}));
      if (remote.wire.id == TypeId::Decimal) nans.push_back(sql("{} = 'NaN'", names.back()));
    }
    if (!nans.empty() &&
        !query(sql("SELECT 1 AS one FROM {} WHERE {} LIMIT 1", selection.from, duck::join(nans, " OR ")))
             .rows.empty()) {
      return std::nullopt;
    }
    return sql("SELECT {} FROM {}", duck::join(names), place(name).local);
  }

  static Sql cursor_filter(const Selection& selection) {
    if (!selection.cursor) return {};
    const auto& [column, value] = *selection.cursor;
    const RemoteColumn& remote = *find_column(selection.columns, column.name);
    const Identifier name{column.name};
    Sql later = sql("{} >= {}", name, Literal{column.type.id == TypeId::TimestampTz ? value + "+00" : value});
    if (column.type.id == TypeId::Varchar) {
      later = sql(R"({}::text COLLATE "C" >= {})", name, postgres_literal(value));
    } else if (remote.wire.id == TypeId::Varchar && remote.takes != Takes::AnyNumber) {
      return {};
    }
    return sql(" WHERE {} OR {} IS NULL", later, name);
  }
};

}  // namespace

Sql postgres_literal(std::string_view text) { return sql("E{}", Literal{replace_all(text, "\\", "\\\\")}); }

std::unique_ptr<Session> open_postgres(duck::Connection& duck, const Options& login, Access access) {
  return std::make_unique<Postgres>(duck, login, access);
}

}  // namespace hw::connect::databases
