#include "run/languages/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "analysis/compile/compiler.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"
#include "run/languages/bash/bash.hpp"
#include "run/languages/python/python.hpp"
#include "run/languages/typescript/typescript.hpp"

namespace hw::run {

const Code kWrongColumns{"HW0621", "a script model's rows do not fit its `@schema`",
                         "A script must give just the columns of its `@schema`, in any order, and values that they "
                         "hold exactly. Python's libraries choose widths by themselves, so a number, a timestamp or a "
                         "nested value may have another type of its kind, as long as no value changes. Other "
                         "conversions follow `@cast`."};

namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kPrinted{
    "HW0622", "a script model printed something",
    "These are the last lines that the model wrote to standard error, or outside Bash, to standard output."};

const ScriptRunner& runner_of(const project::Language& language) {
  switch (language.id) {
    case project::Language::Id::Python:
      return python_runner();
    case project::Language::Id::TypeScript:
      return typescript_runner();
    case project::Language::Id::Bash:
      return bash_runner();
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

std::optional<Duration> script_timeout(const project::Node& node) {
  if (const auto own = std::get<project::ScriptModel>(node.body).timeout) return own;
  const char* text = std::getenv("HEADWATER_MODEL_TIMEOUT");
  if (text == nullptr || *text == '\0') return std::nullopt;
  if (const auto timeout = parse_duration(text)) return timeout;
  throw UsageError(fmt::format("HEADWATER_MODEL_TIMEOUT is `{}`", text), "write it as 90s, 15m or 2h");
}

std::string window_timezone(const project::Node& node) {
  const auto* windowed = std::get_if<project::strategy::Windowed>(&node.write.strategy.value);
  return windowed != nullptr ? windowed->timezone : "UTC";
}

Sql row_of(const project::Variables& variables) {
  const auto column = [](const auto& named) { return sql("{} AS {}", named.second, Identifier{named.first}); };
  return sql("SELECT {}", duck::join_each(variables, column));
}

Span line_span(const SourcePtr& file, std::size_t line) {
  Span span{file};
  for (std::size_t next = 0; line > 1 && (next = file->text.find('\n', span.offset)) != std::string::npos; --line) {
    span.offset = next + 1;
  }
  const std::string_view code = trim(span.line());
  if (code.empty()) return span;
  return {file, static_cast<std::size_t>(code.data() - file->text.data()), code.size()};
}

void report_printed(const JobContext& context, std::vector<std::string> lines) {
  if (lines.empty()) return;
  Diagnostic printed = note(kPrinted, fmt::format("`{}` printed:", context.project.nodes.at(context.node).name.str()));
  printed.notes = std::move(lines);
  context.report(std::move(printed));
}

}  // namespace hw::run
