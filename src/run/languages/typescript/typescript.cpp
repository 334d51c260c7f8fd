#include "run/languages/typescript/typescript.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/install.hpp"
#include "base/text.hpp"
#include "run/languages/script_process.hpp"
#include "run/languages/text_rows.hpp"
#include "run/languages/typescript/types.hpp"

// runner/src/protocol.ts describes the request and the outcome.
namespace hw::run {
namespace {

using connect::Message;
using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

/// HEADWATER_TYPESCRIPT, or else the one whose files the project has, or else the first that is installed.
fs::path typescript_runtime(const project::Project& project, const project::Node& node) {
  const auto has = [&](const char* file) { return fs::exists(project.root / file); };
  const char* chosen = std::getenv("HEADWATER_TYPESCRIPT");
  std::vector<std::string> names{"node", "bun", "deno"};
  if (has("bun.lock") || has("bun.lockb") || has("bunfig.toml")) names.insert(names.begin(), "bun");
  if (has("deno.json") || has("deno.jsonc")) names.insert(names.begin(), "deno");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  if (is_chosen) names = {chosen};
  for (const auto& name : names) {
    if (auto program = find_program(name)) return *program;
  }
  throw Failure(kNoRuntime,
                is_chosen ? fmt::format("HEADWATER_TYPESCRIPT is `{}`, and there is no such program", chosen)
                          : fmt::format("{} needs Node.js, Bun or Deno, and none is on PATH", node.name.str()),
                node.span, "install Node.js 20.6 or later, Bun or Deno, and put it on PATH or in HEADWATER_TYPESCRIPT");
}

/// No runtime may download anything.
ProcessSpec runtime_process(const fs::path& runtime, const fs::path& request) {
  const std::string name = runtime.filename();
  std::vector<std::string> arguments{runtime};
  if (name.starts_with("bun")) arguments = {runtime, "run", "--no-install"};
  if (name.starts_with("deno")) {
    arguments = {runtime, "run", "--quiet", "--allow-all", "--cached-only", "--unstable-sloppy-imports"};
  }
  // Deno looks for deno.json and node_modules from the main file's folder, so that must be inside the project.
  const fs::path entry = request.parent_path() / "main.mjs";
  fs::copy_file(resource_directory() / "languages/main.mjs", entry);
  arguments.insert(arguments.end(), {entry, request});
  return {.arguments = arguments, .environment = {{"NO_COLOR", "1"}, {"DENO_NO_UPDATE_CHECK", "1"}}};
}

Message type_message(const std::string& name, const Type& type) {
  Message message{{"name", name}, {"sql", to_string(type)}, {"fields", Message::array()}};
  for (const auto& field : type.fields) message["fields"].push_back(type_message(field.name, field.type));
  message["kind"] = !is_nested(type.id)         ? typescript_scalar(type)
                    : type.id == TypeId::Struct ? "struct"
                    : type.id == TypeId::Map    ? "map"
                                                : "list";
  return message;
}

Message fields_message(const Columns& columns) {
  Message fields = Message::array();
  for (const auto& column : columns) fields.push_back(type_message(column.name, column.type));
  return fields;
}

/// One JSON object to a line.
Message stage_objects(duck::Connection& duck, const Sql& rows, const fs::path& file) {
  const Columns columns = duck.describe(rows);
  connect::staged_columns(columns);  // `check` could not, where they depend on the data
  const auto value = [](const Column& column) {
    const Sql name = to_sql(Identifier{column.name});
    const bool is_exact_in_json =
        column.type.id == TypeId::Boolean || (is_integer(column.type.id) && typescript_scalar(column.type) == "number");
    return sql("{} AS {}", is_exact_in_json ? name : as_script_text(name, column.type), name);
  };
  duck.execute(sql("COPY (SELECT {} FROM ({})) TO {} (FORMAT json)", duck::join_each(columns, value), rows,
                   Literal{file.native()}));
  return {{"file", file.string()}, {"fields", fields_message(columns)}};
}

Message typescript_request(const JobContext& context, const project::Node& node, const project::Variables& window) {
  const auto& script = std::get<project::ScriptModel>(node.body);
  const fs::path& folder = context.attempt.staging;
  Message request{{"files", Message::array()},
                  {"hooks", (resource_directory() / "languages/hooks.mjs").string()},
                  {"inputs", Message::array()},
                  {"vars", nullptr},
                  {"window", window_bounds(context, window)},
                  {"result",
                   {{"file", (folder / "rows.csv").string()},
                    {"fields", fields_message(connect::staged_columns(node.write.contract.value().columns))}}},
                  {"outcome", (folder / "outcome.json").string()}};
  for (const auto& file : script_files(node)) request["files"].push_back((context.project.root / file->path).string());
  for (const auto& input : script.reads) {
    const fs::path file = folder / "inputs" / fmt::format("{}.json", request["inputs"].size());
    Message staged = stage_objects(context.duck, sql("FROM {}", input.value), file);
    staged["name"] = input.value.str();
    request["inputs"].push_back(std::move(staged));
  }
  if (!script.variables.empty()) {
    request["vars"] = stage_objects(context.duck, row_of(script.variables), folder / "inputs/vars.json");
  }
  return request;
}

Diagnostic explain_thrown(const project::Node& node, const Message& thrown) {
  const std::string kind = thrown.at("kind");
  const Code& code = kind == "rows" ? kWrongColumns : kind == "runtime" ? kNoRuntime : kScriptFailed;
  Diagnostic diagnostic = connect::describe_error(code, thrown);
  diagnostic.span = node.span;
  if (kind == "rows") diagnostic.span = node.write.contract.value().spans.at(thrown.at("column"));
  if (thrown.contains("line")) diagnostic.span = line_span(script_files(node).at(thrown.at("file")), thrown.at("line"));
  return diagnostic;
}

class TypeScriptRunner : public ScriptRunner {
 public:
  [[nodiscard]] std::optional<connect::StagedRows> run(const JobContext& context,
                                                       const project::Variables& window) const override {
    const project::Node& node = context.project.nodes.at(context.node);
    const fs::path& folder = context.attempt.staging;
    ProcessSpec process = runtime_process(typescript_runtime(context.project, node), folder / "request.json");
    // A Date reads a TIMESTAMP's text in the local zone, and is written back in UTC.
    process.environment["TZ"] = "UTC";
    fs::create_directory(folder / "inputs");
    write_file(folder / "request.json", typescript_request(context, node, window).dump());

    const ScriptEnd end = run_supervised(context, process);
    const Message outcome =
        Message::parse(fs::exists(folder / "outcome.json") ? read_file(folder / "outcome.json") : "", nullptr, false);
    if (outcome.contains("error")) end.fail(explain_thrown(node, outcome["error"]));
    if (end.status != 0 || !outcome.contains("longest_line")) {
      Diagnostic failure = end.describe(node, node.span);
      if (end.status == 0) failure.message += " before it had given all of its rows";
      end.fail(std::move(failure));
    }
    fs::remove_all(folder / "inputs");
    report_printed(context, end.last_lines());
    return parse_text_rows(context, {.file = folder / "rows.csv",
                                     .columns = node.write.contract.value().columns,
                                     .longest_line = outcome["longest_line"],
                                     .has_checked_numbers = true});
  }
};

}  // namespace

const ScriptRunner& typescript_runner() {
  static const TypeScriptRunner kRunner;
  return kRunner;
}

}  // namespace hw::run
