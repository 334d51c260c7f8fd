#include "connect/databases/writer.hpp"

#include <fmt/core.h>

#include <tuple>

#include "base/text.hpp"
#include "base/time.hpp"
#include "connect/databases/reader.hpp"
#include "connect/databases/values.hpp"

namespace hw::connect::databases {
namespace {

using duck::sql;
using project::SinkMode;

const Code kNoSuchColumn{"HW0544", "the destination lacks a column",
                         "A sink's table changed between the check of its columns and the write, or the column is a "
                         "generated one. Headwater adds columns only to a table that it replaces."};

/// The offered columns that a write adds to the table. Other modes keep rows that would have no value in them.
Columns added_columns(const project::SinkSpec& sink, const RemoteTable& table, const Columns& offered) {
  Columns added;
  for (const auto& column : offered) {
    if (sink.mode == SinkMode::Replace && find_column(table.columns, column.name) == nullptr) {
      added.push_back({column.name, column.type});
    }
  }
  return added;
}

/// The appends that have arrived in the tables of one schema. A row commits with the rows that it stands for.
class Ledger {
 public:
  Ledger(Session& session, const RelationName& table)
      : session_(session), name_{table.schema, "_headwater_deliveries"}, entity_(lower(table.table)) {}

  [[nodiscard]] bool exists() const { return session_.find_table(name_).has_value(); }

  void create() const {
    const Type name{.id = TypeId::Varchar, .width = 255};
    const Type text{TypeId::Varchar};
    session_.create_table(name_,
                          {{"entity", name, false},
                           {"delivery_key", name, false},
                           {"node", text},
                           {"run_id", text},
                           {"attempt", {TypeId::BigInt}},
                           {"delivered_at", text}},
                          {"entity", "delivery_key"});
  }

  /// False where the delivery has arrived before.
  [[nodiscard]] bool enter(const WriteRequest& request) const {
    const Sql key = session_.literal(request.delivery_key);
    if (!session_.query(sql("SELECT 1 AS one FROM {} AND delivery_key = {}", own_rows(), key)).rows.empty()) {
      return false;
    }
    session_.execute(sql("INSERT INTO {} VALUES ({}, {}, {}, {}, {}, {})", session_.place(name_).remote,
                         session_.literal(entity_), key, session_.literal(request.attempt.node),
                         session_.literal(request.attempt.run_id), request.attempt.number,
                         session_.literal(format_instant(now()))));
    return true;
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> keys;
    if (!exists()) return keys;
    for (const auto& row : session_.query(sql("SELECT delivery_key FROM {}", own_rows())).rows)
      keys.push_back(row.text(0));
    return keys;
  }

  void forget() const {
    if (!exists()) return;
    const Place ledger = session_.place(name_);
    session_.execute(sql("DELETE FROM {}", own_rows()));
    if (session_.query(sql("SELECT 1 AS one FROM {} LIMIT 1", ledger.remote)).rows.empty()) session_.drop_table(ledger);
  }

 private:
  [[nodiscard]] Sql own_rows() const {
    return sql("{} WHERE entity = {}", session_.place(name_).remote, session_.literal(entity_));
  }

  Session& session_;
  RelationName name_;
  std::string entity_;
};

/// One delivery's statements.
class Write {
 public:
  Write(Session& session, const WriteRequest& request)
      : session_(session), request_(request), name_(parse_table_name(session, request.sink.entity)) {}

  void run() {
    duck::Connection& duck = session_.duck();
    const bool transactional = session_.has_transactional_ddl();
    try {
      if (!transactional) prepare();
      duck.execute(sql("BEGIN"));
      session_.begin_write(name_, mode());
      if (transactional) prepare();
      if (mode() != SinkMode::Append || Ledger(session_, table_.name).enter(request_)) apply();
      if (transactional) drop_stages();
      // A COMMIT that fails may still have taken effect, so from here on the table stays.
      created_ = false;
      duck.execute(sql("COMMIT"));
    } catch (const Failure&) {
      duck.rollback();
      if (!transactional) tidy_up();
      throw;
    }
    if (!transactional) tidy_up();
  }

 private:
  [[nodiscard]] SinkMode mode() const { return request_.sink.mode; }
  [[nodiscard]] std::size_t key_count() const { return mode() == SinkMode::Merge ? request_.sink.key.size() : 0; }

  /// Creates whatever the write needs.
  void prepare() {
    auto found = session_.find_table(name_);
    if (!found) {
      session_.create_table(name_, request_.columns, mode() == SinkMode::Merge ? request_.sink.key : project::Names());
      created_ = true;
      found = session_.find_table(name_);
    }
    table_ = std::move(found).value();
    place_ = session_.place(table_.name);
    if (const Columns added = added_columns(request_.sink, table_, request_.columns); !added.empty()) {
      for (const auto& column : added) session_.add_column(place_, column);
      table_ = session_.find_table(name_).value();
    }
    match_columns();
    if (const Ledger ledger(session_, table_.name); mode() == SinkMode::Append && !ledger.exists()) ledger.create();

    merges_ = mode() == SinkMode::Merge && !created_;
    // Named after the delivery, so that the next attempt removes what a crash left behind.
    const auto stem =
        "_headwater_stage_" + Hasher().add(name_.key()).add(request_.delivery_key).finish().hex().substr(16);
    if (merges_ || !session_.takes_copy(table_)) rows_stage_ = session_.create_stage(stem, table_, to_, key_count());
    if (merges_ && request_.deleted_keys) {
      const RemoteColumns keys(to_.begin(), to_.begin() + key_count());
      keys_stage_ = session_.create_stage(stem + "_keys", table_, keys, key_count());
    }
  }

  /// Pairs each column with the destination's, a merge's key first.
  void match_columns() {
    for (std::size_t i = 0; i < key_count(); ++i)
      from_.push_back(*hw::find_column(request_.columns, request_.sink.key[i]));
    for (const auto& column : request_.columns) {
      if (hw::find_column(from_, column.name) == nullptr) from_.push_back(column);
    }
    for (const auto& column : from_) {
      const RemoteColumn* remote = find_column(table_.columns, column.name);
      if (remote == nullptr || remote->generated) {
        throw Failure(kNoSuchColumn,
                      fmt::format("`{}` has no column `{}` to write to", table_.name.str(), column.name));
      }
      to_.push_back(*remote);
      if (remote->takes == Takes::Anything) to_.back().wire = session_.column_for(column).wire;
    }
  }

  /// The first `count` columns of `rows`, as the database takes them.
  [[nodiscard]] Sql on_wire(const Sql& rows, std::size_t count) const {
    std::vector<Sql> values;
    for (std::size_t i = 0; i < count; ++i) values.push_back(to_wire(session_, from_[i], to_[i], request_.sink.cast));
    return sql("SELECT {} FROM ({}\n)", duck::join(values), rows);
  }

  void fill(const Place& stage, const Sql& rows, std::size_t count) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < count; ++i) names.push_back(staged_name(i));
    session_.copy(stage, names, on_wire(rows, count));
  }

  [[nodiscard]] Sql stored_column(std::size_t i) const { return session_.identifier(to_[i].column.name); }
  [[nodiscard]] Sql staged_column(std::size_t i) const { return sql("s.{}", session_.identifier(staged_name(i))); }

  struct Pairs {
    std::vector<Sql> columns;
    std::vector<Sql> values;
  };

  [[nodiscard]] Pairs staged_values(std::size_t first) const {
    Pairs pairs;
    for (std::size_t i = first; i < to_.size(); ++i) {
      pairs.columns.push_back(stored_column(i));
      pairs.values.push_back(session_.unstaged(staged_column(i), to_[i]));
    }
    return pairs;
  }

  Sql same_keys(const Place& stage) {
    std::vector<Sql> conditions;
    for (std::size_t i = 0; i < key_count(); ++i) {
      const Sql a_null = sql("SELECT 1 AS one FROM {} AS s WHERE {} IS NULL LIMIT 1", stage.remote, staged_column(i));
      const bool nulls = to_[i].column.nullable && !session_.query(a_null).rows.empty();
      conditions.push_back(
          session_.same_key(sql("d.{}", stored_column(i)), session_.unstaged(staged_column(i), to_[i]), to_[i], nulls));
    }
    return duck::join(conditions, " AND ");
  }

  void apply() {
    // Unlike TRUNCATE, DELETE is part of the transaction everywhere, and readers keep seeing the old rows.
    if (mode() == SinkMode::Replace && !created_) session_.execute(sql("DELETE FROM {}", place_.remote));
    if (!rows_stage_) {
      std::vector<std::string> names;
      for (const auto& remote : to_) names.push_back(remote.column.name);
      session_.copy(place_, names, on_wire(request_.rows, to_.size()));
      return;
    }
    fill(*rows_stage_, request_.rows, to_.size());
    if (merges_) change_stored_rows();
    const Pairs all = staged_values(0);
    session_.execute(sql("INSERT INTO {} ({}) SELECT {} FROM {} AS s", place_.remote, duck::join(all.columns),
                         duck::join(all.values), rows_stage_->remote));
  }

  /// Leaves only the new keys in the stage. Rows are updated in place, so they keep what the database gave them and
  /// whatever refers to them.
  void change_stored_rows() {
    if (keys_stage_) {
      fill(*keys_stage_, *request_.deleted_keys, key_count());
      session_.delete_matching(place_, *keys_stage_, same_keys(*keys_stage_));
    }
    const Sql match = same_keys(*rows_stage_);
    if (const Pairs rest = staged_values(key_count()); !rest.columns.empty()) {
      session_.update_matching(place_, *rows_stage_, rest.columns, rest.values, match);
    }
    session_.delete_matching(*rows_stage_, place_, match);
  }

  void drop_stages() {
    if (rows_stage_) session_.drop_table(*rows_stage_);
    if (keys_stage_) session_.drop_table(*keys_stage_);
  }

  /// Drops the tables that no transaction covers.
  void tidy_up() {
    try {
      drop_stages();
      if (created_) session_.drop_table(session_.place(name_));
    } catch (const duck::QueryFailure&) {  // NOLINT(bugprone-empty-catch): the write's own outcome is what counts
    }
  }

  Session& session_;
  const WriteRequest& request_;
  RelationName name_;
  RemoteTable table_;
  Place place_;
  Columns from_;
  RemoteColumns to_;
  bool created_ = false;
  bool merges_ = false;
  std::optional<Place> rows_stage_;
  std::optional<Place> keys_stage_;
};

}  // namespace

std::optional<Columns> describe_sink(Session& session, const project::SinkSpec& sink, const Columns& offered) {
  const auto table = session.find_table(parse_table_name(session, sink.entity));
  if (!table) {
    for (const auto& column : offered) std::ignore = session.column_for(column);  // throws for a type that has none
    return std::nullopt;
  }
  Columns columns;
  for (const auto& remote : table->columns) {
    const Column* given = hw::find_column(offered, remote.column.name);
    if (remote.generated || (given == nullptr && remote.has_default)) continue;
    columns.push_back(remote.column);
    if (given != nullptr) columns.back().type = accepted_type(session, remote, given->type);
  }
  for (const auto& column : added_columns(sink, *table, offered)) {
    std::ignore = session.column_for(column);
    columns.push_back(column);
  }
  return columns;
}

void write_sink(Session& session, const WriteRequest& request) { Write(session, request).run(); }

std::vector<std::string> ledger_keys(Session& session, const std::string& entity) {
  const auto table = session.find_table(parse_table_name(session, entity));
  return table ? Ledger(session, table->name).keys() : std::vector<std::string>();
}

void drop_entity(Session& session, const std::string& entity) {
  const auto table = session.find_table(parse_table_name(session, entity));
  if (table) session.drop_table(session.place(table->name));
  Ledger(session, table ? table->name : parse_table_name(session, entity)).forget();
}

}  // namespace hw::connect::databases
