#include "run/languages/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/compile/compiler.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"
#include "run/languages/python/python.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kWrongColumns{"HW0621", "a Python model's table does not fit its `@schema`",
                         "A Python model must return just the columns of its `@schema`, in any order. Python's "
                         "libraries choose widths by themselves, so a number, a timestamp or a nested value may have "
                         "another type of its kind, as long as no value changes. Other conversions follow `@cast`."};

const ScriptRunner& runner_of(const project::Language& language) {
  switch (language.id) {
    case project::Language::Id::Python:
      return python_runner();
  }
  throw std::logic_error("a language has no runner");
}

/// Whether the two differ only as a dataframe library's guess does from what its user means.
bool is_same_kind(const Type& a, const Type& b) {
  const auto is_local_time = [](TypeId id) {
    return id == TypeId::Date || (is_timestamp(id) && id != TypeId::TimestampTz);
  };
  if (a.id == TypeId::Null || a == b) return true;
  if (!is_nested(a.id)) return (is_numeric(a.id) && is_numeric(b.id)) || (is_local_time(a.id) && is_local_time(b.id));
  return (a.id == b.id || (a.id == TypeId::List && b.id == TypeId::Array)) &&
         std::ranges::equal(a.fields, b.fields, [&](const Field& x, const Field& y) {
           return (a.id != TypeId::Struct || iequals(x.name, y.name)) && is_same_kind(x.type, y.type);
         });
}

Sql declared_value(const Column& from, const Column& to, const project::Node& node, const Span& span) {
  const CastMode mode = node.write.cast;
  const std::string_view language = node.language()->name;
  const auto weakest = weakest_mode(from.type, to.type);
  if (weakest && *weakest <= mode) {
    return duck::convert({.from = {from.name, from.type}, .to = to, .mode = mode, .stored = false});
  }
  if (!is_same_kind(from.type, to.type)) {
    throw Failure(kWrongColumns,
                  fmt::format("the model returned `{}` as {}, but its `@schema` says {}", to.name, to_string(from.type),
                              to_string(to.type)),
                  span,
                  fmt::format("convert it in {}{}", language,
                              weakest ? ", or add " + node.spell_option("cast", to_string(*weakest)) : ""));
  }
  return sql(
      "CASE WHEN TRY_CAST(TRY_CAST({0} AS {1}) AS {2}) IS DISTINCT FROM {0} "
      "THEN error({3} || left(CAST({0} AS VARCHAR), 100) || {4}) ELSE CAST({0} AS {1}) END",
      Identifier{from.name}, to.type, from.type, Literal{fmt::format("column `{}`: the value '", to.name)},
      Literal{fmt::format("' would not be the same as {}; round or convert it in {}", to_string(to.type), language)});
}

Sql declared_rows(const connect::StagedRows& returned, const project::Node& node) {
  const auto& contract = node.write.contract.value();
  std::vector<Sql> values;
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const Column& declared = contract.columns[i];
    const Column* column = find_column(returned.columns, declared.name);
    if (column == nullptr) {
      const auto names = column_names(returned.columns);
      throw Failure(kWrongColumns, fmt::format("the model returned no column `{}`", declared.name),
                    contract.spans.at(i), did_you_mean(declared.name, names, "it returned " + quoted_list(names)));
    }
    values.push_back(
        sql("{} AS {}", declared_value(*column, declared, node, contract.spans.at(i)), Identifier{declared.name}));
  }
  for (const auto& column : returned.columns) {
    if (find_column(contract.columns, column.name) != nullptr) continue;
    throw Failure(kWrongColumns, fmt::format("the model returned a column `{}` that its `@schema` lacks", column.name),
                  contract.spans.front(), "declare it, or leave it out");
  }
  return sql("SELECT {} FROM ({})", duck::join(values), returned.rows);
}

}  // namespace

Extracted run_script(const JobContext& context, const std::optional<lake::Window>& window) {
  const project::Node& node = context.project.nodes.at(context.node);
  const auto returned =
      runner_of(*node.language()).run(context, window ? analysis::window_variables(*window) : project::Variables());
  return {.rows = returned ? declared_rows(*returned, node) : duck::empty_select(node.write.contract.value().columns)};
}

}  // namespace hw::run
