#include "connect/databases/session.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace hw::connect::databases {

using duck::Identifier;
using duck::Literal;
using duck::sql;

Session::Session(duck::Connection& duck) : duck_(duck), alias_("headwater_" + random_id()) {}

void Session::attach(const std::string& path, const Sql& options, Access access) {
  // A hidden database is not searched when another connection lists tables or suggests a name.
  duck_.execute(sql("ATTACH {} AS {} ({}, HIDDEN true, READ_ONLY {})", Literal{path}, Identifier{alias_}, options,
                    access == Access::Read));
  attached_ = true;
}

void Session::attach_server(const Sql& type, const Options& login, const Sql& options, Access access) {
  std::vector<Sql> entries{sql("TYPE {}", type)};
  for (const auto& [key, value] : login.items()) {
    entries.push_back(sql("{} {}", Identifier{key}, Literal{value.get<std::string>()}));
  }
  duck_.execute(sql("CREATE TEMPORARY SECRET {} ({})", Identifier{alias_}, duck::join(entries)));
  const Sql forget = sql("DROP TEMPORARY SECRET {}", Identifier{alias_});
  try {
    attach("", sql("TYPE {}, SECRET {}{}", type, Identifier{alias_}, options), access);
  } catch (const duck::QueryFailure&) {
    duck_.execute(forget);
    throw;
  }
  duck_.execute(forget);
}

void Session::detach() noexcept {
  if (!attached_) return;
  attached_ = false;
  duck_.rollback();
  try {
    duck_.execute(sql("DETACH {}", Identifier{alias_}));
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): after Ctrl-C, and it then ends with the instance
  }
}

duck::Table Session::query(const Sql& query) { return duck_.query(duck::as_text(sql("FROM {}", remote(query)))); }

Sql Session::identifier(const std::string& name) const { return to_sql(Identifier{name}); }

Sql Session::literal(const std::string& text) const { return to_sql(Literal{text}); }

Place Session::place(const RelationName& table) const {
  return {sql("{}.{}", identifier(table.schema), identifier(table.table)), sql("{}.{}", Identifier{alias_}, table)};
}

void Session::add_column(const Place& table, const Column& column) {
  execute(sql("ALTER TABLE {} ADD COLUMN {} {}", table.remote, identifier(column.name),
              Sql::trusted(column_for(column).native)));
}

void Session::drop_table(const Place& table) { execute(sql("DROP TABLE IF EXISTS {}", table.remote)); }

bool Session::takes_copy(const RemoteTable& table) const {
  return std::ranges::all_of(table.columns, [](const RemoteColumn& c) { return c.plain && !c.generated; });
}

void Session::copy(const Place& table, const std::vector<std::string>& columns, const Sql& rows) {
  duck_.execute(sql("INSERT INTO {} ({}) {}", table.local, duck::identifiers(columns), rows));
}

Sql Session::with_alias(const Place& table) {
  return sql("{} AS {}", table.remote, table.is_stage ? sql("s") : sql("d"));
}

void Session::update_matching(const Place& table, const Place& stage, const std::vector<Sql>& columns,
                              const std::vector<Sql>& values, const Sql& match) {
  std::vector<Sql> changes;
  for (std::size_t i = 0; i < columns.size(); ++i) changes.push_back(sql("{} = {}", columns[i], values[i]));
  execute(sql("UPDATE {} SET {} FROM {} WHERE {}", with_alias(table), duck::join(changes), with_alias(stage), match));
}

void Session::delete_matching(const Place& from, const Place& other, const Sql& match) {
  execute(sql("DELETE FROM {} WHERE EXISTS (SELECT 1 FROM {} WHERE {})", with_alias(from), with_alias(other), match));
}

Sql Session::definitions(const Columns& columns) const {
  return duck::join_each(columns, [&](const Column& column) {
    return sql("{} {} {}", identifier(column.name), Sql::trusted(column_for(column).native),
               column.nullable ? sql("NULL") : sql("NOT NULL"));
  });
}

std::string staged_name(std::size_t index) { return "c" + std::to_string(index); }

const RemoteColumn* find_column(const RemoteColumns& columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [&](const RemoteColumn& c) { return iequals(c.column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace hw::connect::databases
