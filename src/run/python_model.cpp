#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/packages/packages.hpp"
#include "connect/process/staging.hpp"
#include "duck/convert.hpp"
#include "run/job.hpp"

namespace hw::run {
namespace {

using connect::Message;
using duck::Identifier;
using duck::Literal;
using duck::sql;
using duck::Sql;

const Code kModelFailed{"HW0620", "a Python model failed",
                        "The model's file raised an exception, has no `def model(inputs)`, or returned something "
                        "other than an Arrow, pandas or Polars table. Nothing was written."};
const Code kWrongColumns{"HW0621", "a Python model's table does not fit its `@schema`",
                         "A Python model must return just the columns of its `@schema`, in any order. Python's "
                         "libraries choose widths by themselves, so a number, a timestamp or a nested value may have "
                         "another type of its kind, as long as no value changes. Other conversions follow `@cast`."};
const Code kPrinted{"HW0622", "a Python model printed something",
                    "These are the last lines that the model wrote to standard output or standard error."};

constexpr std::size_t kLinesShown = 20;

Span line_span(const SourcePtr& file, std::size_t line) {
  Span span{file};
  for (std::size_t next = 0; line > 1 && (next = file->text.find('\n', span.offset)) != std::string::npos; --line) {
    span.offset = next + 1;
  }
  const std::string_view code = trim(span.line());
  if (code.empty()) return span;
  return {file, static_cast<std::size_t>(code.data() - file->text.data()), code.size()};
}

std::optional<Duration> model_timeout() {
  const char* text = std::getenv("HEADWATER_MODEL_TIMEOUT");
  if (text == nullptr || *text == '\0') return std::nullopt;
  if (const auto timeout = parse_duration(text)) return timeout;
  throw Failure(kModelFailed, fmt::format("HEADWATER_MODEL_TIMEOUT is `{}`", text), {}, "write it as 90s, 15m or 2h");
}

connect::Peer model_peer(const project::Project& project, const project::Node& node) {
  const auto explain = [&node](const Message& error) {
    Diagnostic diagnostic = connect::describe_error(kModelFailed, error);
    if (error.contains("line") && error["line"].is_number()) diagnostic.span = line_span(node.span.file, error["line"]);
    return diagnostic;
  };
  return {.name = fmt::format("the Python model `{}`", node.name.str()),
          .process = connect::python_module(connect::model_interpreter(project), "headwater.run_model", project.root),
          .idle_timeout = model_timeout(),
          .timeout_help = "if it needs longer, raise HEADWATER_MODEL_TIMEOUT",
          .explain = explain};
}

Message model_request(const JobContext& context, const project::Node& node) {
  const auto& folder = context.attempt.staging;
  const auto stage = [&](const Sql& rows, const std::string& name) {
    return connect::stage_rows(context.duck, rows, context.duck.describe(rows), folder / (name + ".parquet"));
  };
  Message inputs = Message::object();
  for (const auto& input : std::get<project::ScriptModel>(node.body).reads) {
    Message staged = stage(sql("FROM {}", input.value), fmt::format("input-{}", inputs.size()));
    inputs[input.value.str()] = std::move(staged);
  }
  const auto* windowed = std::get_if<project::strategy::Windowed>(&node.write.strategy.value);
  const auto bound = [](const auto& named) { return sql("{} AS {}", named.second, Identifier{named.first}); };
  return {
      {"path", (context.project.root / node.span.file->path).string()},
      {"text", node.span.file->text},
      {"inputs", inputs},
      {"window",
       context.window.empty() ? Message() : stage(sql("SELECT {}", duck::join_each(context.window, bound)), "window")},
      {"timezone", windowed != nullptr ? windowed->timezone : "UTC"},
      {"staging", folder.string()}};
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

Sql declared_value(const Column& from, const Column& to, CastMode mode, const Span& span) {
  const auto weakest = weakest_mode(from.type, to.type);
  if (weakest && *weakest <= mode) {
    return duck::convert({.from = {from.name, from.type}, .to = to, .mode = mode, .stored = false});
  }
  if (!is_same_kind(from.type, to.type)) {
    throw Failure(kWrongColumns,
                  fmt::format("the model returned `{}` as {}, but its `@schema` says {}", to.name, to_string(from.type),
                              to_string(to.type)),
                  span,
                  "convert it in Python" + (weakest ? fmt::format(", or add `# @cast {}`", to_string(*weakest)) : ""));
  }
  return sql(
      "CASE WHEN TRY_CAST(TRY_CAST({0} AS {1}) AS {2}) IS DISTINCT FROM {0} "
      "THEN error({3} || left(CAST({0} AS VARCHAR), 100) || {4}) ELSE CAST({0} AS {1}) END",
      Identifier{from.name}, to.type, from.type, Literal{fmt::format("column `{}`: the value '", to.name)},
      Literal{fmt::format("' would not be the same as {}; round or convert it in Python", to_string(to.type))});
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
    values.push_back(sql("{} AS {}", declared_value(*column, declared, node.write.cast, contract.spans.at(i)),
                         Identifier{declared.name}));
  }
  for (const auto& column : returned.columns) {
    if (find_column(contract.columns, column.name) != nullptr) continue;
    throw Failure(kWrongColumns, fmt::format("the model returned a column `{}` that its `@schema` lacks", column.name),
                  contract.spans.front(), "declare it, or leave it out");
  }
  return sql("SELECT {} FROM ({})", duck::join(values), returned.rows);
}

}  // namespace

Extracted run_python_model(const JobContext& context) {
  const project::Node& node = context.project.nodes.at(context.node);
  const connect::Peer peer = model_peer(context.project, node);
  connect::Session python(peer);
  const auto show_output = [&] {
    Diagnostic printed = note(kPrinted, fmt::format("`{}` printed:", node.name.str()));
    printed.notes = python.printed(kLinesShown);
    if (!printed.notes.empty() && !python.has_ended()) context.report(std::move(printed));
  };

  Message result;
  try {
    result = python.call("run", model_request(context, node));
  } catch (const Failure&) {
    show_output();
    throw;
  }
  show_output();
  // A table made from an empty list has no columns either.
  if (result.at("columns").empty()) return {.rows = duck::empty_select(node.write.contract.value().columns)};
  return {.rows = declared_rows(connect::open_staged(context.duck, result, peer.name), node)};
}

}  // namespace hw::run
