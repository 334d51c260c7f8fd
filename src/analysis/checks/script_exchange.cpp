#include "analysis/checks/script_exchange.hpp"

#include <fmt/core.h>

#include <climits>
#include <set>

#include "connect/process/staging.hpp"

namespace hw::analysis {
namespace {

using project::Exchange;

const Code kNotCarried{"HW1902", "a value cannot pass to or from a script exactly",
                       "CSV has no lists, structs or maps. No script takes or gives TIMETZ, VARIANT, GEOMETRY or "
                       "UNION values, or an INTERVAL inside another type. A Bash model's inputs are files that are "
                       "named after their tables, so those names must be fit for files."};

bool is_carried(const Column& column, Exchange exchange) {
  try {
    connect::staged_columns({column});
    return exchange != Exchange::Csv || !is_nested(column.type.id);
  } catch (const Failure&) {
    return false;
  }
}

Diagnostic not_carried(const std::string& subject, const Column& column, const project::Language& language,
                       const Span& span, const char* help_for_csv, const char* help) {
  const bool is_csv_alone = is_carried(column, Exchange::Parquet);
  return error(kNotCarried,
               fmt::format("{} is {}, which {}", subject, to_string(column.type),
                           is_csv_alone ? "CSV cannot carry" : fmt::format("cannot pass to or from {}", language.name)),
               span, is_csv_alone ? help_for_csv : help);
}

}  // namespace

std::string input_file_name(const project::ScriptModel& script, const project::ScriptInput& input) {
  const bool is_csv = input.format.value_or(script.language->exchange) == Exchange::Csv;
  return fmt::format("{}.{}.{}", input.value.schema, input.value.table, is_csv ? "csv" : "parquet");
}

void check_script_exchange(const project::Project& project, Analysis& analysis, NodeId id) {
  const project::Node& node = project.nodes[id];
  const auto* script = std::get_if<project::ScriptModel>(&node.body);
  if (script == nullptr || !node.write.contract) return;
  const project::Language& language = *script->language;
  Diagnostics& diagnostics = analysis.nodes[id].diagnostics;

  std::set<std::string> files;
  for (const auto& input : script->reads) {
    const std::string file = input_file_name(*script, input);
    if (language.opens_inputs &&
        (file.find('/') != std::string::npos || file.size() > NAME_MAX || !files.insert(file).second)) {
      diagnostics.push_back(error(kNotCarried, fmt::format("`{}` cannot be the name of this input's file", file),
                                  input.span, "read it through a view with a plainer name"));
    }
    const auto builder = find_builder(project, input.value);
    if (!builder) continue;
    for (const auto& column : analysis.nodes[*builder].columns) {
      if (is_carried(column, input.format.value_or(language.exchange))) continue;
      diagnostics.push_back(not_carried(fmt::format("`{}` of {}", column.name, input.value.str()), column, language,
                                        input.span, "add `format=parquet`, or read a view that casts it to JSON",
                                        "read a view that casts it to VARCHAR or JSON"));
    }
  }

  const project::Contract& contract = *node.write.contract;
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const Column& column = contract.columns[i];
    // A script that writes Parquet itself may give another type, for `@cast` to convert.
    if (language.exchange == Exchange::Parquet || is_carried(column, language.exchange)) continue;
    diagnostics.push_back(not_carried(fmt::format("`{}`", column.name), column, language, contract.spans.at(i),
                                      "declare it as JSON, and cast it in a SQL model",
                                      "declare it as VARCHAR or JSON, and cast it in a SQL model"));
  }
}

}  // namespace hw::analysis
