#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/values.hpp"

namespace hw::connect::databases {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::sql;

const Code kNoTransactions{"HW0549", "a MySQL table has no transactions",
                           "A delivery is whole or absent, which takes a storage engine that can roll back, such as "
                           "InnoDB. MyISAM, Aria and MEMORY cannot."};

struct IntegerType {
  std::string_view name;
  TypeId with_sign;
  TypeId without_sign;
};
constexpr IntegerType kIntegers[] = {{"tinyint", TypeId::TinyInt, TypeId::UTinyInt},
                                     {"smallint", TypeId::SmallInt, TypeId::USmallInt},
                                     {"int", TypeId::Integer, TypeId::UInteger},
                                     {"mediumint", TypeId::Integer, TypeId::UInteger},
                                     {"bigint", TypeId::BigInt, TypeId::UBigInt}};
const std::map<std::string, TypeId, std::less<>> kSameInMySql{
    {"float", TypeId::Float}, {"double", TypeId::Double},      {"year", TypeId::Integer},
    {"date", TypeId::Date},   {"datetime", TypeId::Timestamp}, {"timestamp", TypeId::Timestamp}};

/// A row holds at most 65,535 bytes of VARCHAR, and an index 3,072 bytes.
constexpr int kLongestMySqlVarchar = 255;
constexpr int kIndexPrefix = 100;

/// The primary key of a table that has no other, for a server that demands one.
const std::string kRowNumber = "_headwater_row";

/// A row of `information_schema.columns`.
struct Declaration {
  std::string type;
  std::string full_type;
  int length = 0;
  int precision = 0;
  std::optional<int> scale;
  int second_digits = 0;
};

bool is_binary(std::string_view type) {
  return type.ends_with("blob") || type.ends_with("binary") || type == "bit" || type.starts_with("geom") ||
         type.ends_with("point") || type.ends_with("linestring") || type.ends_with("polygon");
}

RemoteColumn column_of(const Declaration& declared) {
  const std::string& type = declared.type;
  if (const auto* integer = std::ranges::find(kIntegers, type, &IntegerType::name); integer != std::end(kIntegers)) {
    const bool has_sign = declared.full_type.find("unsigned") == std::string::npos;
    return exact_column({has_sign ? integer->with_sign : integer->without_sign});
  }
  if (type == "decimal") {
    return declared.precision > 38 ? wide_number(declared.scale)
                                   : exact_column(decimal_type(declared.precision, declared.scale.value_or(0)));
  }
  if (declared.full_type == "bit(1)") return exact_column({TypeId::Boolean});
  RemoteColumn column = exact_column({is_binary(type) ? TypeId::Blob : TypeId::Varchar});
  if (const auto same = kSameInMySql.find(type); same != kSameInMySql.end()) column = exact_column({same->second});
  if (type == "timestamp") column.column.type = {TypeId::TimestampTz};
  if (type == "json") column.column.type = {TypeId::Json};
  if (type == "uuid") column.column.type = {TypeId::Uuid};
  if (type == "char" || type == "varchar") column.column.type.width = declared.length;
  if (type == "binary") column.bytes = declared.length;
  if (type == "time") {
    // It also holds durations of up to 838 hours, which only text can.
    column.column.type = {TypeId::Time};
    column.loose = true;
  }
  if (type == "time" || type == "datetime" || type == "timestamp") column.digits = declared.second_digits;
  return column;
}

/// How a column of this type is declared.
Declaration declaration_for(const Type& type) {
  for (const auto& integer : kIntegers) {
    const std::string name(integer.name);
    if (type.id == integer.with_sign) return {name, name};
    if (type.id == integer.without_sign) return {name, name + " unsigned"};
  }
  if (type.id == TypeId::Boolean) return {"tinyint", "tinyint(1)"};
  // A FLOAT's shortest digits do not always parse back to it.
  if (type.id == TypeId::Float || type.id == TypeId::Double) return {"double", "double"};
  if (type.id == TypeId::Decimal && type.scale <= 30) {
    return {"decimal", fmt::format("decimal({},{})", type.width, type.scale), 0, type.width, type.scale};
  }
  if (type.id == TypeId::Blob) return {"longblob", "longblob"};
  if (type.id == TypeId::Date) return {"date", "date"};
  if (type.id == TypeId::Time) return {.type = "time", .full_type = "time(6)", .second_digits = 6};
  if (is_timestamp(type.id) && type.id != TypeId::TimestampNs) {
    const std::string name = type.id == TypeId::TimestampTz ? "timestamp" : "datetime";
    return {.type = name, .full_type = name + "(6)", .second_digits = 6};
  }
  const int length = type.id == TypeId::Uuid ? 36 : type.id == TypeId::Varchar ? type.width : 0;
  if (length > 0 && length <= kLongestMySqlVarchar) return {"varchar", fmt::format("varchar({})", length), length};
  return {"longtext", "longtext"};
}

bool is_dated(const Type& type) { return type.id == TypeId::Date || type.id == TypeId::Timestamp; }

/// The extension quotes these two in a way that the server does not read.
bool is_quotable(std::string_view name) { return name.find_first_of("`\\") == std::string_view::npos; }

void configure(duck::Connection& duck) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  duck.load_extension("mysql_scanner");
  // Setting either one clears the catalog of every session, so it is done only once.
  if (duck.query(sql("SELECT current_setting('mysql_tinyint1_as_boolean')")).rows.at(0).boolean(0)) {
    duck.execute(sql("SET GLOBAL mysql_session_time_zone = '+00:00'; SET GLOBAL mysql_tinyint1_as_boolean = false"));
  }
}

class MySql final : public Session {
 public:
  MySql(duck::Connection& duck, const Options& login, Access access) : Session(duck) {
    configure(duck);
    attach_server(sql("mysql"), login, {}, access);
  }

  void execute(const Sql& statement) override {
    duck().execute(sql("CALL mysql_execute({}, {})", Literal{alias()}, Literal{statement.text()}));
  }

  [[nodiscard]] Sql remote(const Sql& query) const override {
    return sql("mysql_query({}, {})", Literal{alias()}, Literal{query.text()});
  }

  [[nodiscard]] Sql identifier(const std::string& name) const override { return Sql::trusted(quote(name, '`')); }

  /// In hex, since what a backslash means depends on the server's sql_mode.
  [[nodiscard]] Sql literal(const std::string& text) const override {
    std::string digits;
    for (const unsigned char byte : text) digits += fmt::format("{:02x}", byte);
    return sql("_utf8mb4 x{}", Literal{digits});
  }

  std::string default_schema() override { return query(sql("SELECT database() AS name")).rows.at(0).text(0); }

  std::optional<RemoteTable> find_table(const RelationName& name) override {
    const auto found = query(
        sql("SELECT CONVERT(table_schema USING utf8mb4) AS a, CONVERT(table_name USING utf8mb4) AS b, "
            "CONVERT(column_name USING utf8mb4) AS c, CONVERT(data_type USING utf8mb4) AS d, "
            "CONVERT(column_type USING utf8mb4) AS e, character_maximum_length, numeric_precision, numeric_scale, "
            "datetime_precision, CONVERT(is_nullable USING utf8mb4) AS f, CONVERT(column_default USING utf8mb4) AS g, "
            "CONVERT(extra USING utf8mb4) AS h FROM information_schema.columns "
            "WHERE table_schema = {} AND table_name = {} ORDER BY ordinal_position",
            literal(name.schema), literal(name.table)));
    if (found.rows.empty()) return std::nullopt;
    RemoteTable table{.name = {found.rows[0].text(0), found.rows[0].text(1)}};
    for (const auto& row : found.rows) {
      if (row.text(2) == kRowNumber) continue;
      const auto number = [&](std::size_t i) { return static_cast<int>(row.integer(i)); };
      RemoteColumn column = column_of({row.text(3), row.text(4), number(5), number(6), number(7), number(8)});
      column.column.name = row.text(2);
      column.column.nullable = row.text(9) == "YES";
      column.native = row.text(4);
      const std::string extra = lower(row.text(11));
      // MariaDB shows the lack of a default as the word NULL.
      column.has_default = (!row.is_null(10) && row.text(10) != "NULL") || extra.starts_with("auto_increment");
      column.generated = extra.find(" generated") != std::string::npos;
      table.columns.push_back(std::move(column));
    }
    return table;
  }

  RemoteColumns describe_query(const Sql& from) override {
    const Columns described = duck().describe(sql("FROM {}", remote(sql("SELECT * FROM {} q", from))));
    // The extension calls text with a binary collation a BLOB, and a wide DECIMAL a DOUBLE. The server knows better.
    const Sql probes = duck::join_each(described, [&](const Column& column) {
      const Sql name = identifier(column.name);
      const Sql probe =
          column.type.id == TypeId::Double ? sql("COALESCE(q.{}, 0) + 0.10", name) : sql("CHARSET(q.{})", name);
      return sql("CONVERT({} USING utf8mb4) AS {}", probe, name);
    });
    const duck::Row answers =
        query(sql("SELECT {} FROM (SELECT 1) one LEFT JOIN (SELECT * FROM {} q LIMIT 0) q ON true", probes, from))
            .rows.at(0);
    RemoteColumns columns;
    for (std::size_t i = 0; i < described.size(); ++i) {
      columns.push_back(result_column(described[i].type, answers.text(i)));
      columns.back().column.name = described[i].name;
    }
    return columns;
  }

  Sql scan(const Selection& selection) override {
    std::vector<Sql> sent;
    std::vector<Sql> received;
    const auto send = [&](const Sql& value) {
      const std::string name = staged_name(sent.size());
      sent.push_back(sql("{} AS {}", value, identifier(name)));
      return to_sql(Identifier{name});
    };
    for (const auto& remote : selection.columns) {
      const Sql name = identifier(remote.column.name);
      // The extension takes a digit off some DECIMALs, and parses them more slowly than a cast does.
      const bool as_text = remote.wire.id == TypeId::Varchar || remote.wire.id == TypeId::Decimal;
      Sql value = send(as_text ? sql("CONVERT({} USING utf8mb4)", name) : name);
      if (remote.wire.id == TypeId::Decimal) value = sql("CAST({} AS {})", value, remote.wire);
      if (is_dated(remote.wire)) {
        // It reads a zero date as NULL.
        const Sql zero = refuse_value(remote.column.name, sql("'0000-00-00'"),
                                      "is no date; turn it into NULL with NULLIF in a `query:`");
        value =
            sql("CASE WHEN {0} IS NULL AND {1} = 0 THEN {2} ELSE {0} END", value, send(sql("ISNULL({})", name)), zero);
      }
      if (remote.column.type.id == TypeId::TimestampTz && remote.wire.id == TypeId::Timestamp) {
        value = sql("make_timestamptz(epoch_us({}))", value);
      }
      received.push_back(sql("{} AS {}", value, Identifier{remote.column.name}));
    }
    const Sql rows = sql("SELECT {} FROM {} q{}", duck::join(sent), selection.from, cursor_filter(selection));
    return sql("SELECT {} FROM mysql_query({}, {}, stream_results = true)", duck::join(received), Literal{alias()},
               Literal{rows.text()});
  }

  [[nodiscard]] RemoteColumn column_for(const Column& column) const override {
    if (column.type.id == TypeId::Variant) throw_unsupported(column, "mysql");
    const Declaration declaration = declaration_for(column.type);
    RemoteColumn created = column_of(declaration);
    created.native = declaration.full_type;
    return created;
  }

  void create_table(const RelationName& name, const Columns& columns, const project::Names& key) override {
    if (query(sql("SELECT 1 AS one FROM information_schema.schemata WHERE schema_name = {}", literal(name.schema)))
            .rows.empty()) {
      execute(sql("CREATE DATABASE IF NOT EXISTS {}", identifier(name.schema)));
    }
    std::vector<Sql> parts;
    bool exact = true;
    for (const auto& part : key) {
      const Column& column = *hw::find_column(columns, part);
      const RemoteColumn created = column_for(column);
      parts.push_back(index_part(column.name, created));
      exact = exact && !column.nullable && !needs_prefix(created);
    }
    const Sql index = key.empty() ? Sql() : sql(", {}KEY ({})", exact ? sql("PRIMARY ") : Sql(), duck::join(parts));
    const auto create = [&, collation = exact_collation()](const Sql& more) {
      execute(sql("CREATE TABLE IF NOT EXISTS {} ({}{}{}) ENGINE = InnoDB COLLATE = {}", place(name).remote,
                  definitions(columns), more, index, collation));
    };
    try {
      create({});
    } catch (const duck::QueryFailure& failure) {
      // MySQL's sql_require_primary_key, or MariaDB's innodb_force_primary_key.
      if (without_statement(failure.error.message).find("a primary key") == std::string::npos) throw;
      create(sql(", {} INVISIBLE", row_number()));
    }
  }

  /// A real table, since DuckDB cannot see a temporary one.
  Place create_stage(const std::string& name, const RemoteTable& table, const RemoteColumns& columns,
                     std::size_t keys) override {
    Place stage = place({table.name.schema, name});
    stage.is_stage = true;
    std::vector<Sql> values;
    std::vector<Sql> parts;
    for (const auto& column : columns) {
      const std::string staged = staged_name(values.size());
      const Sql value = sql("d.{}", identifier(column.column.name));
      // The extension would pass a wide DECIMAL through a DOUBLE.
      values.push_back(
          sql("{} AS {}", column.plain ? value : sql("CONVERT({} USING utf8mb4)", value), identifier(staged)));
      if (parts.size() < keys && column.native != "json") parts.push_back(index_part(staged, column));
    }
    drop_table(stage);
    execute(sql("CREATE TABLE {} ({}{}) ENGINE = InnoDB SELECT {} FROM {} d LIMIT 0", stage.remote, row_number(),
                parts.empty() ? Sql() : sql(", KEY ({})", duck::join(parts)), duck::join(values),
                place(table.name).remote));
    return stage;
  }

  [[nodiscard]] bool has_transactional_ddl() const override { return false; }
  [[nodiscard]] bool keeps_nan() const override { return false; }
  [[nodiscard]] bool keeps_infinity() const override { return false; }

  void begin_write(const RelationName& name, project::SinkMode /*mode*/) override {
    const auto engines =
        query(sql("SELECT CONVERT(t.engine USING utf8mb4) AS name FROM information_schema.tables t "
                  "JOIN information_schema.engines e ON e.engine = t.engine "
                  "WHERE t.table_schema = {} AND t.table_name = {} AND e.transactions <> 'YES'",
                  literal(name.schema), literal(name.table)));
    if (!engines.rows.empty()) {
      throw Failure(kNoTransactions,
                    fmt::format("`{}` is a {} table, which cannot roll back", name.str(), engines.rows[0].text(0)), {},
                    "convert it with ALTER TABLE ... ENGINE = InnoDB");
    }
    // Whatever the server's own mode, no value is cut to fit, an id of 0 stays 0, and backslashes escape.
    execute(sql("SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ZERO_DATE,NO_ZERO_IN_DATE'"));
  }

  [[nodiscard]] bool takes_copy(const RemoteTable& table) const override {
    return Session::takes_copy(table) && is_quotable(table.name.table) &&
           std::ranges::all_of(table.columns, [](const RemoteColumn& c) { return is_quotable(c.column.name); });
  }

  [[nodiscard]] Sql unstaged(const Sql& value, const RemoteColumn& column) const override {
    return column.plain ? value : sql("CAST({} AS DECIMAL(65, {}))", value, column.digits.value_or(0));
  }

  [[nodiscard]] Sql same_key(const Sql& stored, const Sql& staged, const RemoteColumn& column,
                             bool /*nulls*/) const override {
    Sql same = sql("{} <=> {}", stored, staged);
    if (column.wire.id != TypeId::Varchar || !column.plain) return same;
    // Most collations take 'a' for 'A' and for 'a '.
    return sql("{} AND CAST({} AS BINARY) <=> CAST({} AS BINARY)", same, stored, staged);
  }

  void update_matching(const Place& table, const Place& stage, const std::vector<Sql>& columns,
                       const std::vector<Sql>& values, const Sql& match) override {
    std::vector<Sql> changes;
    for (std::size_t i = 0; i < columns.size(); ++i) changes.push_back(sql("d.{} = {}", columns[i], values[i]));
    execute(sql("UPDATE {} JOIN {} ON {} SET {}", with_alias(table), with_alias(stage), match, duck::join(changes)));
  }

  void delete_matching(const Place& from, const Place& other, const Sql& match) override {
    const Sql loser = from.is_stage ? sql("s") : sql("d");
    execute(sql("DELETE {} FROM {} JOIN {} ON {}", loser, with_alias(from), with_alias(other), match));
  }

 private:
  static RemoteColumn result_column(const Type& type, const std::string& probe) {
    if (type.id == TypeId::Blob && probe != "binary") return exact_column({TypeId::Varchar});
    if (type.id == TypeId::Double && probe != "0.1") return wide_number(std::nullopt);
    if (type.id != TypeId::Decimal) return exact_column(type);
    // The extension assumes a sign and a point in every DECIMAL's length.
    RemoteColumn column = exact_column(decimal_type(std::min(38, type.width + (type.scale == 0 ? 2 : 1)), type.scale));
    column.loose = true;
    return column;
  }

  [[nodiscard]] Sql row_number() const {
    return sql("{} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY", identifier(kRowNumber));
  }

  static bool needs_prefix(const RemoteColumn& column) {
    return column.native.ends_with("text") || column.native.ends_with("blob") ||
           column.column.type.width > kLongestMySqlVarchar;
  }

  [[nodiscard]] Sql index_part(const std::string& name, const RemoteColumn& column) const {
    return needs_prefix(column) ? sql("{}({})", identifier(name), kIndexPrefix) : identifier(name);
  }

  /// The one that compares text byte by byte, with trailing spaces too where the server has such a one.
  Sql exact_collation() {
    const auto found =
        query(sql("SELECT CONVERT(collation_name USING utf8mb4) AS name FROM information_schema.collations "
                  "WHERE collation_name IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')"));
    return identifier(found.rows.empty() ? "utf8mb4_bin" : found.rows[0].text(0));
  }

  [[nodiscard]] Sql cursor_filter(const Selection& selection) const {
    if (!selection.cursor) return {};
    const auto& [column, value] = *selection.cursor;
    const RemoteColumn& remote = *find_column(selection.columns, column.name);
    const Sql name = identifier(column.name);
    Sql later = sql("{} >= {}", name, literal(value));
    if (column.type.id == TypeId::Varchar) {
      later = sql("CAST(CONVERT({} USING utf8mb4) AS BINARY) >= CAST({} AS BINARY)", name, literal(value));
    } else if (is_numeric(column.type.id) && (remote.wire.id != TypeId::Varchar || remote.takes == Takes::AnyNumber)) {
      // Text would be compared as a DOUBLE. DuckDB printed this number.
      later = sql("{} >= {}", name, Sql::trusted(value));
    } else if (!is_dated(remote.wire)) {
      return {};
    }
    return sql(" WHERE {} OR {} IS NULL", later, name);
  }
};

}  // namespace

std::unique_ptr<Session> open_mysql(duck::Connection& duck, const Options& login, Access access) {
  return std::make_unique<MySql>(duck, login, access);
}

}  // namespace hw::connect::databases
