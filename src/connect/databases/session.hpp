#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connect/connector.hpp"

namespace hw::connect::databases {

using duck::Sql;

/// What a destination's column accepts beside its own type.
enum class Takes { OwnType, AnyNumber, Anything };

/// A column as the database has it.
struct RemoteColumn {
  Column column;
  /// The type in which its values pass between DuckDB and the database.
  Type wire;
  /// The type as the database spells it.
  std::string native;
  /// DuckDB's extension reads and writes it exactly, as `wire`, with no help.
  bool plain = true;
  /// No DuckDB type matches it, so a source's declared type takes the place of `column.type`.
  bool loose = false;
  Takes takes = Takes::OwnType;
  /// The digits that it keeps after the point, of a second or of a number. Nothing where it rounds none.
  std::optional<int> digits;
  /// The length to which it pads a BLOB.
  std::optional<int> bytes;
  bool has_default = false;
  bool generated = false;
};
using RemoteColumns = std::vector<RemoteColumn>;

struct RemoteTable {
  RelationName name;  ///< as the database spells it
  RemoteColumns columns;
};

/// What a source reads. Each column's type is the one that is wanted.
struct Selection {
  std::optional<RemoteTable> table;
  Sql from;  ///< the table's name, or the query in brackets, in the database's SQL
  RemoteColumns columns;
  /// Its column has the type of one of `columns`, and its value is as DuckDB prints that type, in UTC.
  std::optional<CursorBound> cursor;
};

/// A table that rows are copied into.
struct Place {
  Sql remote;  ///< its name in the database's SQL
  Sql local;   ///< and in DuckDB's
  bool is_stage = false;
};

enum class Access { Read, Write };

/// One database, attached to a DuckDB instance for as long as this lives. What differs between the kinds of database
/// is here; reader.hpp and writer.hpp hold the rest. All that it runs takes part in `duck()`'s transaction.
class Session {
 public:
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() { detach(); }

  [[nodiscard]] duck::Connection& duck() const { return duck_; }

  /// Runs a statement in the database's SQL.
  virtual void execute(const Sql& statement) = 0;
  /// A query in the database's SQL, as a table in DuckDB's.
  [[nodiscard]] virtual Sql remote(const Sql& query) const = 0;
  duck::Table query(const Sql& query);

  [[nodiscard]] virtual Sql identifier(const std::string& name) const;
  [[nodiscard]] virtual Sql literal(const std::string& text) const;
  [[nodiscard]] virtual Place place(const RelationName& table) const;

  /// Where a table is that is named without a schema.
  [[nodiscard]] virtual std::string default_schema() = 0;
  virtual std::optional<RemoteTable> find_table(const RelationName& name) = 0;
  virtual RemoteColumns describe_query(const Sql& from) = 0;
  /// A DuckDB query with the selected columns, each as its own type, its `wire` type or text.
  virtual Sql scan(const Selection& selection) = 0;

  /// The column that `create_table` makes for this one.
  [[nodiscard]] virtual RemoteColumn column_for(const Column& column) const = 0;
  /// Also creates its schema, and an index on `key`.
  virtual void create_table(const RelationName& name, const Columns& columns, const project::Names& key) = 0;
  /// Adds a nullable column, of the type that `create_table` would give it.
  virtual void add_column(const Place& table, const Column& column);
  virtual void drop_table(const Place& table);
  /// An empty table whose columns c0, c1, ... take the values of `columns`. The first `keys` of them are searched by.
  virtual Place create_stage(const std::string& name, const RemoteTable& table, const RemoteColumns& columns,
                             std::size_t keys) = 0;
  /// False where creating or dropping a table ends the transaction.
  [[nodiscard]] virtual bool has_transactional_ddl() const { return true; }
  /// The first step of a write's transaction.
  virtual void begin_write(const RelationName& /*table*/, project::SinkMode /*mode*/) {}
  /// False where the database would refuse or change a NaN or an infinity.
  [[nodiscard]] virtual bool keeps_nan() const { return true; }
  [[nodiscard]] virtual bool keeps_infinity() const { return true; }

  /// Whether DuckDB can copy straight into the table.
  [[nodiscard]] virtual bool takes_copy(const RemoteTable& table) const;
  virtual void copy(const Place& table, const std::vector<std::string>& columns, const Sql& rows);
  /// A stage's value, as the destination's column takes it.
  [[nodiscard]] virtual Sql unstaged(const Sql& value, const RemoteColumn& /*column*/) const { return value; }
  /// Whether a destination's key value is the staged one. `nulls` says whether both may be NULL.
  [[nodiscard]] virtual Sql same_key(const Sql& stored, const Sql& staged, const RemoteColumn& column,
                                     bool nulls) const = 0;
  /// In these two, the destination is called `d` and the stage `s`.
  virtual void update_matching(const Place& table, const Place& stage, const std::vector<Sql>& columns,
                               const std::vector<Sql>& values, const Sql& match);
  virtual void delete_matching(const Place& from, const Place& other, const Sql& match);

 protected:
  explicit Session(duck::Connection& duck);

  /// `options` are ATTACH's, such as "TYPE sqlite".
  void attach(const std::string& path, const Sql& options, Access access);
  /// Attaches a server. `login` stays in a DuckDB secret, which no message shows.
  void attach_server(const Sql& type, const Options& login, const Sql& options, Access access);
  void detach() noexcept;

  /// The name that it is attached under, which no other session has.
  [[nodiscard]] const std::string& alias() const { return alias_; }
  /// `table AS d`, or `table AS s` for a stage.
  [[nodiscard]] static Sql with_alias(const Place& table);
  /// `"a" type NOT NULL, ...`, with each column as `column_for` has it.
  [[nodiscard]] Sql definitions(const Columns& columns) const;

 private:
  duck::Connection& duck_;
  std::string alias_;
  bool attached_ = false;
};

/// The name of a stage's column.
std::string staged_name(std::size_t index);

const RemoteColumn* find_column(const RemoteColumns& columns, std::string_view name);

/// In a plain literal, a backslash means what the server's `standard_conforming_strings` says.
Sql postgres_literal(std::string_view text);

/// `login` has the keys of the extension's secret.
std::unique_ptr<Session> open_postgres(duck::Connection& duck, const Options& login, Access access);
std::unique_ptr<Session> open_mysql(duck::Connection& duck, const Options& login, Access access);
std::unique_ptr<Session> open_sqlite(duck::Connection& duck, const std::string& path, Access access);
std::unique_ptr<Session> open_duckdb(duck::Connection& duck, const std::string& path, Access access);

}  // namespace hw::connect::databases
