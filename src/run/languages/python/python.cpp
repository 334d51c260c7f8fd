#include "run/languages/python/python.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "connect/packages/packages.hpp"
#include "connect/process/staging.hpp"

namespace hw::run {
namespace {

using connect::Message;
using duck::sql;
using duck::Sql;

const Code kModelFailed{"HW0620", "a Python model failed",
                        "The model's file raised an exception, has no `def model(inputs)`, or returned something "
                        "other than an Arrow, pandas or Polars table. Nothing was written."};

constexpr std::size_t kLinesShown = 20;

connect::Peer model_peer(const project::Project& project, const project::Node& node) {
  const auto explain = [&node](const Message& error) {
    Diagnostic diagnostic = connect::describe_error(kModelFailed, error);
    if (error.contains("line") && error["line"].is_number()) diagnostic.span = line_span(node.span.file, error["line"]);
    return diagnostic;
  };
  return {.name = fmt::format("the Python model `{}`", node.name.str()),
          .process = python_module(connect::model_interpreter(project), "headwater.run_model", project.root),
          .idle_timeout = script_timeout(node),
          .timeout_help = kTimeoutHelp,
          .explain = explain};
}

Message model_request(const JobContext& context, const project::Node& node, const project::Variables& window) {
  const auto& folder = context.attempt.staging;
  const auto stage = [&](const Sql& rows, const std::string& name) {
    return connect::stage_rows(context.duck, rows, context.duck.describe(rows), folder / (name + ".parquet"));
  };
  Message inputs = Message::object();
  const auto& script = std::get<project::ScriptModel>(node.body);
  for (const auto& input : script.reads) {
    Message staged = stage(sql("FROM {}", input.value), fmt::format("input-{}", inputs.size()));
    inputs[input.value.str()] = std::move(staged);
  }
  return {{"path", (context.project.root / node.span.file->path).string()},
          {"text", node.span.file->text},
          {"inputs", inputs},
          {"window", window.empty() ? Message() : stage(row_of(window), "window")},
          {"vars", script.variables.empty() ? Message() : stage(row_of(script.variables), "vars")},
          {"timezone", window_timezone(node)},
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
      if (!python.has_ended()) report_printed(context, python.printed(kLinesShown));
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
