#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <variant>

#include "lineage/plan_resolver.hpp"

namespace hw::lineage {

/// Two tables with the same columns, `t` and `u`. Only `id` and `name` are NOT NULL.
class PlanWorld : public testing::Test {
 protected:
  PlanWorld() {
    connection.execute(duck::sql(
        "SET threads = 1; CREATE TABLE t (id INTEGER, a INTEGER, b INTEGER, name VARCHAR, s STRUCT(x INT, y INT), "
        "l INTEGER[]); CREATE TABLE u AS FROM t;"
        "INSERT INTO t SELECT i, nullif(i * 7 % 5, 3), nullif(i * i % 4, 2), ['a', 'B', 'b'][i % 3 + 1], "
        "{'x': i % 2, 'y': i % 3}, range(i % 3) FROM range(9) r(i);"
        "INSERT INTO u SELECT id + 2, b, a, upper(name), s, l || [a] FROM t WHERE id % 4 <> 1"));
    columns_ = connection.describe(duck::sql("FROM t"));
    for (Column& column : columns_) column.nullable = column.name != "id" && column.name != "name";
  }

  QueryFacts facts(const std::string& query) {
    const duck::BindResult result = duck::bind_queries(connection, {duck::Sql::trusted(query)}).at(0);
    if (const auto* error = std::get_if<duck::SqlError>(&result))
      throw std::runtime_error(error->message + "\n" + query);
    return resolve_query(std::get<duck::Bound>(result), [&](auto /*catalog*/, auto /*schema*/, auto table) {
      return std::optional(ScannedTable{std::string(table), &columns_});
    });
  }

  ColumnFacts column(const std::string& query) { return facts(query).columns.at(0); }

  duck::Connection connection{duck::Database()};

 private:
  Columns columns_;
};

}  // namespace hw::lineage
