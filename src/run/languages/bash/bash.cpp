#include "run/languages/bash/bash.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "analysis/checks/script_exchange.hpp"
#include "base/files.hpp"
#include "base/install.hpp"
#include "base/text.hpp"
#include "run/languages/bash/printed_csv.hpp"
#include "run/languages/script_process.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

void write_input_file(duck::Connection& duck, const project::ScriptInput& input, const fs::path& file) {
  const Sql rows = sql("FROM {}", input.value);
  const Columns columns = duck.describe(rows);
  if (input.format == project::Exchange::Parquet) {
    connect::stage_rows(duck, rows, columns, file);
    return;
  }
  const auto text = [](const Column& column) {
    return sql("{} AS {}", as_script_text(to_sql(Identifier{column.name}), column.type), Identifier{column.name});
  };
  duck.execute(sql("COPY (SELECT {} {}) TO {} (FORMAT csv, HEADER)", duck::join_each(columns, text), rows,
                   Literal{file.native()}));
}

/// A list is JSON, and NULL leaves its variable unset.
void add_variables(duck::Connection& duck, const project::Variables& variables, ProcessSpec& process) {
  if (variables.empty()) return;
  const Columns columns = duck.describe(row_of(variables));
  const auto text = [](const Column& column) {
    const Sql value = to_sql(Identifier{column.name});
    return is_nested(column.type.id) ? sql("CAST(to_json({}) AS VARCHAR)", value) : as_script_text(value, column.type);
  };
  const auto row = duck.query(sql("SELECT {} FROM ({})", duck::join_each(columns, text), row_of(variables))).rows.at(0);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!row.is_null(i)) process.environment["HEADWATER_VAR_" + upper(columns[i].name)] = row.text(i);
  }
}

/// A line of the script, or of a file that it sources.
std::optional<Span> place_in_script(const JobContext& context, const std::string& path, std::string_view line) {
  const auto number = parse_integer(line);
  for (const auto& file : script_files(context.project.nodes.at(context.node))) {
    std::error_code absent;
    if (!number || !fs::equivalent(context.project.root / path, context.project.root / file->path, absent)) continue;
    return line_span(file, static_cast<std::size_t>(*number));
  }
  return std::nullopt;
}

Span place_of_failure(const JobContext& context, const ScriptEnd& end, const fs::path& noted) {
  // Bash's own errors, such as those of syntax, run no trap. They read "FILE: line N: ...".
  constexpr std::string_view kLine = ": line ";
  const std::string_view printed = trim(end.printed);
  const std::string_view last = printed.substr(printed.rfind('\n') + 1);
  if (const auto at = last.find(kLine); at != std::string_view::npos) {
    const auto rest = last.substr(at + kLine.size());
    if (auto span = place_in_script(context, std::string(last.substr(0, at)), rest.substr(0, rest.find(':'))))
      return *span;
  }
  const std::string place = fs::exists(noted) ? read_file(noted) : "";
  const auto space = place.find(' ');
  return place_in_script(context, place.substr(space + 1), place.substr(0, space))
      .value_or(context.project.nodes.at(context.node).span);
}

class BashRunner : public ScriptRunner {
 public:
  [[nodiscard]] std::optional<connect::StagedRows> run(const JobContext& context,
                                                       const project::Variables& window) const override {
    const project::Node& node = context.project.nodes.at(context.node);
    const auto& script = std::get<project::ScriptModel>(node.body);
    const auto bash = find_program("bash");
    if (!bash) {
      throw Failure(kNoRuntime, fmt::format("{} needs Bash, which is not on PATH", node.name.str()), node.span,
                    "install Bash 5 or later, as with `apt install bash`");
    }
    const fs::path& folder = context.attempt.staging;
    const fs::path inputs = folder / "inputs";
    fs::create_directory(inputs);
    for (const auto& input : script.reads) {
      write_input_file(context.duck, input, inputs / analysis::input_file_name(script, input));
    }
    ProcessSpec process{.arguments = {*bash, resource_directory() / "languages/launch.sh",
                                      context.project.root / node.span.file->path, folder / "place"},
                        .environment = {{"HEADWATER_INPUTS", inputs}, {"TZ", context.project.settings.timezone}}};
    add_variables(context.duck, script.variables, process);
    for (const auto& [name, text] : window_bounds(context, window))
      process.environment["HEADWATER_" + upper(name)] = text;

    const ScriptEnd end = run_supervised(context, process, folder / "printed.csv");
    if (end.status != 0) {
      Diagnostic failure = end.describe(node, place_of_failure(context, end, folder / "place"));
      if (end.status == 128 + SIGPIPE) {
        failure.help = "a command such as `head` left its pipe early; if that is meant, add `set +o pipefail`";
      }
      end.fail(std::move(failure));
    }
    if (end.left_writer) {
      end.fail(error(kScriptFailed,
                     fmt::format("`{}` ended while a process that it started could still print rows", node.name.str()),
                     node.span, "`wait` for that process, or send its output elsewhere, as with `>/dev/null`"));
    }
    fs::remove_all(inputs);
    try {
      auto rows = parse_text_rows(context, read_printed_csv(node, folder / "printed.csv", folder / "rows.csv"));
      report_printed(context, end.last_lines());
      return rows;
    } catch (const Failure& failure) {
      if (failure.diagnostic.code != &kWrongColumns) throw;
      end.fail(failure.diagnostic);
    }
  }
};

}  // namespace

const ScriptRunner& bash_runner() {
  static const BashRunner kRunner;
  return kRunner;
}

}  // namespace hw::run
