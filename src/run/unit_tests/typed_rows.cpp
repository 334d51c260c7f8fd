#include "run/unit_tests/typed_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "duck/exact_text.hpp"
#include "project/config_reader.hpp"

namespace hw::run {

const Code kBadUnitTest{"HW0060", "a unit test does not fit its model",
                        "A unit test names a SQL model, gives rows only for tables that the model reads, and uses "
                        "only their columns and the project's variables. docs/testing.md has the format."};

namespace {

const Code kBadValue{"HW0061", "a value in a unit test does not fit its column",
                     "Each value is read as its column's type, and never rounded: 1.5 is no BIGINT. Write a list as "
                     "[1, 2], a struct or a map as {key: value}, a date as 2026-01-31, and NULL as null."};

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;
using project::ConfigValue;
using ValueKind = ConfigValue::Kind;

const ConfigValue* find_name(const ConfigValue& map, std::string_view name) {
  const auto found =
      std::ranges::find_if(map.entries, [&](const auto& entry) { return iequals(entry.key.value, name); });
  return found == map.entries.end() ? nullptr : &found->value;
}

void check_names(const ConfigValue& map, const std::vector<std::string>& known, std::string_view owner,
                 std::string_view noun, Diagnostics& diagnostics) {
  for (const auto& [key, value] : map.entries) {
    if (!contains_name(known, key.value)) {
      diagnostics.push_back(error(kBadUnitTest, fmt::format("{} has no {} `{}`", owner, noun, key.value), key.span,
                                  project::choose_from(key.value, known)));
    } else if (find_name(map, key.value) != &value) {
      diagnostics.push_back(error(kBadUnitTest, fmt::format("`{}` is given twice", key.value), key.span, "keep one"));
    }
  }
}

void expect_kind(const ConfigValue& written, ValueKind kind, const Type& type, const std::string& column) {
  if (written.kind == kind) return;
  std::string_view form = "one value, in quotes if it starts with a bracket or a brace";
  if (kind != ValueKind::Scalar) form = kind == ValueKind::List ? "a list, as [1, 2]" : "a map, as {key: value}";
  throw Failure(kBadValue, fmt::format("`{}` is {}", column, to_string(type)), written.span,
                fmt::format("write {}", form));
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Numbers keep their digits.
std::string to_json(const ConfigValue& value) {
  if (value.kind == ValueKind::Null) return "null";
  if (value.kind == ValueKind::Scalar) {
    return !value.quoted && nlohmann::json::accept(value.text) ? value.text : json_string(value.text);
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items) parts.push_back(to_json(item));
  for (const auto& entry : value.entries) parts.push_back(json_string(entry.key.value) + ":" + to_json(entry.value));
  return value.kind == ValueKind::List ? "[" + join(parts, ",") + "]" : "{" + join(parts, ",") + "}";
}

}  // namespace

Columns columns_named(const ConfigValue& rows, const Columns& columns) {
  std::set<std::string> names;
  for (const auto& row : rows.items) {
    for (const auto& entry : row.entries) names.insert(lower(entry.key.value));
  }
  Columns named = columns;
  std::erase_if(named, [&](const Column& column) { return !names.contains(lower(column.name)); });
  return named;
}

void check_row_shapes(const ConfigValue& rows, const Columns& columns, const std::string& relation,
                      Diagnostics& diagnostics) {
  const auto refuse = [&](std::string message, const Span& span) {
    diagnostics.push_back(
        error(kBadUnitTest, std::move(message), span, "write each row as `- {column: value}`, or [] for no rows"));
  };
  if (rows.kind != ValueKind::List) refuse(fmt::format("the rows of {} must be a list", relation), rows.span);
  const auto names = column_names(columns);
  for (const auto& row : rows.items) {
    if (row.kind != ValueKind::Map) refuse("a row must be a map from columns to values", row.span);
    check_names(row, names, relation, "column", diagnostics);
  }
}

Sql TypedRows::list(const ConfigValue& written, const Type& type, const std::string& column) {
  expect_kind(written, ValueKind::List, type, column);
  if (type.id == TypeId::Array && std::ssize(written.items) != type.width) {
    throw Failure(kBadValue, fmt::format("`{}` is {}", column, to_string(type)), written.span,
                  "write " + count_of(type.width, "item"));
  }
  const auto item = [&](const ConfigValue& each) { return value(&each, type.fields[0].type, column + "[]"); };
  return sql("CAST([{}] AS {})", duck::join_each(written.items, item), type);
}

Sql TypedRows::map(const ConfigValue& written, const Type& type, const std::string& column) {
  expect_kind(written, ValueKind::Map, type, column);
  std::vector<Sql> keys;
  std::vector<Sql> values;
  for (const auto& entry : written.entries) {
    const ConfigValue key{.kind = ValueKind::Scalar, .text = entry.key.value, .span = entry.key.span};
    keys.push_back(value(&key, type.fields[0].type, column + ".key"));
    values.push_back(value(&entry.value, type.fields[1].type, column + ".value"));
  }
  return sql("CAST(map([{}], [{}]) AS {})", duck::join(keys), duck::join(values), type);
}

Sql TypedRows::members(const ConfigValue& written, const Type& type, const std::string& column) {
  expect_kind(written, ValueKind::Map, type, column);
  std::vector<std::string> names;
  std::vector<Sql> parts;
  for (const auto& [name, member_type] : type.fields) {
    names.push_back(name);
    const ConfigValue* member = find_name(written, name);
    if (member == nullptr && type.id == TypeId::Union) continue;
    parts.push_back(sql("{} := {}", Identifier{name}, value(member, member_type, column + "." + name)));
  }
  Diagnostics problems;
  check_names(written, names, fmt::format("`{}`", column), "field", problems);
  if (!problems.empty()) throw Failure(problems.front());
  if (type.id == TypeId::Struct) return sql("struct_pack({})", duck::join(parts));
  if (parts.size() == 1) return sql("CAST(union_value({}) AS {})", parts[0], type);
  throw Failure(kBadValue, fmt::format("`{}` is a UNION", column), written.span, "write one member, as {name: value}");
}

Sql TypedRows::value(const ConfigValue* written, const Type& type, const std::string& column) {
  if (written == nullptr || written->kind == ValueKind::Null) return sql("CAST(NULL AS {})", type);
  if (type.id == TypeId::List || type.id == TypeId::Array) return list(*written, type, column);
  if (type.id == TypeId::Map) return map(*written, type, column);
  if (is_nested(type.id)) return members(*written, type, column);
  if (type.id == TypeId::Variant || (type.id == TypeId::Json && written->kind != ValueKind::Scalar)) {
    return sql("CAST(CAST({} AS JSON) AS {})", Literal{to_json(*written)}, type);
  }
  expect_kind(*written, ValueKind::Scalar, type, column);
  const bool is_time = type.id >= TypeId::Date && type.id <= TypeId::TimestampTz;
  const std::string text = is_time ? plain_time(written->text) : written->text;
  if (type.id != TypeId::Varchar) values_.push_back({text, type, column, written->span});
  return sql("CAST({} AS {})", Literal{text}, type);
}

Sql TypedRows::query(const ConfigValue& rows, const Columns& columns, Diagnostics& diagnostics) {
  // Only the columns that are named go in the VALUES list, which is what costs time to bind.
  const Columns named = columns_named(rows, columns);
  std::vector<Sql> tuples;
  for (const auto& row : rows.items) {
    std::vector<Sql> cells;
    for (const auto& column : named) {
      project::attempt(diagnostics,
                       [&] { cells.push_back(value(find_name(row, column.name), column.type, column.name)); });
    }
    tuples.push_back(sql("({})", duck::join(cells)));
  }
  const Sql from = named.empty()
                       ? sql("range({})", rows.items.size())
                       : sql("(VALUES {}) AS given({})", duck::join(tuples), duck::identifiers(column_names(named)));
  if (columns.empty()) return sql("FROM {}", from);
  const auto select = [&](const Column& column) {
    if (find_column(named, column.name) != nullptr) return to_sql(Identifier{column.name});
    return sql("CAST(NULL AS {}) AS {}", column.type, Identifier{column.name});
  };
  return sql("SELECT {} FROM {}", duck::join_each(columns, select), from);
}

std::map<std::size_t, Diagnostic> TypedRows::misfits(duck::Connection& connection) const {
  std::map<std::string, std::vector<std::size_t>> by_type;
  for (std::size_t i = 0; i < values_.size(); ++i) by_type[to_string(values_[i].type)].push_back(i);
  std::map<std::size_t, Diagnostic> found;
  for (const auto& [type_name, positions] : by_type) {
    const Type& type = values_[positions.front()].type;
    nlohmann::json texts;
    for (const std::size_t i : positions) texts.push_back(values_[i].text);
    const Sql query =
        sql("SELECT i - 1, TRY_CAST(v AS {0}) IS NULL FROM unnest(from_json({1}, '[\"VARCHAR\"]')) WITH ORDINALITY AS "
            "t(v, i) "
            "WHERE TRY_CAST(v AS {0}) IS NULL OR ({2}) IS NOT TRUE",
            type, Literal{texts.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)},
            duck::parses_exactly(sql("v"), type).value_or(sql("true")));
    for (const auto& row : connection.query(query).rows) {
      const std::size_t position = positions.at(row.integer(0));
      const Value& bad = values_[position];
      found[position] = error(kBadValue,
                              fmt::format("`{}` is {}, which {} `{}`", bad.column, type_name,
                                          row.boolean(1) ? "cannot hold" : "would round or change", bad.text),
                              bad.span, "write a value of that type, or null");
    }
  }
  return found;
}

}  // namespace hw::run
