#include "run/languages/python/python.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/packages/packages.hpp"
#include "connect/process/staging.hpp"

namespace hw::run {
namespace {

using connect::Message;
using duck::Identifier;
using duck::sql;
using duck::Sql;

const Code kModelFailed{"HW0620", "a Python model failed",
                        "The model's file raised an exception, has no `def model(inputs)`, or returned something "
                        "other than an Arrow, pandas or Polars table. Nothing was written."};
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

Message model_request(const JobContext& context, const project::Node& node, const project::Variables& window) {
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
  return {{"path", (context.project.root / node.span.file->path).string()},
          {"text", node.span.file->text},
          {"inputs", inputs},
          {"window", window.empty() ? Message() : stage(sql("SELECT {}", duck::join_each(window, bound)), "window")},
          {"timezone", windowed != nullptr ? windowed->timezone : "UTC"},
          {"staging", folder.string()}};
}

class PythonRunner : public ScriptRunner {
 public:
  [[nodiscard]] std::optional<connect::StagedRows> run(const JobContext& context,
                                                       const project::Variables& window) const override {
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
      result = python.call("run", model_request(context, node, window));
    } catch (const Failure&) {
      show_output();
      throw;
    }
    show_output();
    // A table made from an empty list has no columns either.
    if (result.at("columns").empty()) return std::nullopt;
    return connect::open_staged(context.duck, result, peer.name);
  }
};

}  // namespace

const ScriptRunner& python_runner() {
  static const PythonRunner kRunner;
  return kRunner;
}

}  // namespace hw::run
