#include "run/languages/typescript/types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "run/languages/script.hpp"

namespace hw::run {
namespace {

constexpr std::string_view kDeclarationsHead = R"(// Written by `headwater types`. Run that again when a table changes.
declare module "headwater" {
  /** The default export of the model `Name`. */
  export type Model<Name extends keyof Models> = (inputs: Inputs<Name>) => Rows<Name> | Promise<Rows<Name>>;
  export type Rows<Name extends keyof Models> = Iterable<Row<Name>> | AsyncIterable<Row<Name>>;
  export type Row<Name extends keyof Models> = Models[Name]["row"];

  export interface Inputs<Name extends keyof Models> {
    /** The rows of a table that `@reads` names, one at a time. Each call starts again. */
    rows<Table extends Models[Name]["reads"]>(table: Table): Generator<Tables[Table], void>;
    /** The variables that `@vars` names. */
    readonly vars: Models[Name]["vars"];
    /** The window of a `@partitioned` model, in ISO 8601 with the offset of its time zone. */
    readonly partitionStart: Models[Name]["bound"];
    readonly partitionEnd: Models[Name]["bound"];
  }
)";

/// A model may return more kinds of value than it is given.
enum class Flow { Given, Returned };

std::string string_literal(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string typescript_type(const Type& type, Flow flow) {
  const auto part = [&](std::size_t i) { return typescript_type(type.fields.at(i).type, flow); };
  const char* readonly = flow == Flow::Returned ? "Readonly" : "";
  if (type.id == TypeId::Map) return fmt::format("{}Map<{}, {} | null>", readonly, part(0), part(1));
  if (type.id == TypeId::Struct) {
    std::vector<std::string> members;
    for (const auto& field : type.fields) {
      members.push_back(fmt::format("{}: {} | null", string_literal(field.name), part(members.size())));
    }
    return "{ " + join(members, "; ") + " }";
  }
  if (is_nested(type.id)) return fmt::format("{}Array<{} | null>", readonly, part(0));
  std::string scalar(typescript_scalar(type));
  if (flow == Flow::Given) return scalar;
  if (type.id == TypeId::Decimal || scalar == "bigint")
    return type.id == TypeId::Decimal ? "string | number | bigint" : "number | bigint";
  if (is_numeric(type.id)) return "number | bigint";
  return is_timestamp(type.id) || type.id == TypeId::Date ? "string | Date" : scalar;
}

std::string object_type(const Columns& columns, Flow flow, std::string_view indent) {
  std::string text = "{\n";
  for (const auto& column : columns) {
    text += fmt::format("{}  {}: {}{};\n", indent, string_literal(column.name), typescript_type(column.type, flow),
                        column.nullable ? " | null" : "");
  }
  return columns.empty() ? "Record<never, never>" : fmt::format("{}{}}}", text, indent);
}

Columns variable_columns(duck::Connection& duck, const project::Variables& variables) {
  if (variables.empty()) return {};
  Columns columns = duck.describe(row_of(variables));
  const duck::Row values = duck.query(duck::as_text(row_of(variables))).rows.at(0);
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].nullable = values.is_null(i);
  return columns;
}

}  // namespace

std::string_view typescript_scalar(const Type& type) {
  switch (type.id) {
    case TypeId::Boolean:
      return "boolean";
    case TypeId::BigInt:
    case TypeId::UBigInt:
    case TypeId::HugeInt:
    case TypeId::UHugeInt:
    case TypeId::BigNum:
      return "bigint";
    case TypeId::Decimal:
      // The lake stores a HUGEINT, such as a sum of integers, as DECIMAL(38,0).
      return type.scale == 0 ? "bigint" : "string";
    case TypeId::Blob:
      return "Uint8Array";
    default:
      return is_numeric(type.id) ? "number" : "string";
  }
}

std::string typescript_declarations(const project::Project& project, const analysis::Analysis& analysis) {
  duck::Connection duck{duck::Database()};
  std::map<std::string, std::string> tables;
  std::string models;
  for (const auto& node : project.nodes) {
    const auto* script = std::get_if<project::ScriptModel>(&node.body);
    if (script == nullptr || script->language->id != project::Language::Id::TypeScript || !node.write.contract)
      continue;
    std::vector<std::string> reads;
    for (const auto& input : script->reads) {
      const auto builder = analysis::find_builder(project, input.value);
      const bool is_known = builder && analysis.nodes[*builder].state == analysis::NodeState::Bound;
      reads.push_back(string_literal(input.value.str()));
      tables[reads.back()] =
          is_known ? object_type(analysis.nodes[*builder].columns, Flow::Given, "    ") : "Record<string, unknown>";
    }
    models += fmt::format("    {}: {{\n      reads: {};\n      bound: {};\n      vars: {};\n      row: {};\n    }};\n",
                          string_literal(node.name.str()), reads.empty() ? "never" : join(reads, " | "),
                          node.write.traits().has_windows ? "string" : "null",
                          object_type(variable_columns(duck, script->variables), Flow::Given, "      "),
                          object_type(node.write.contract->columns, Flow::Returned, "      "));
  }
  std::string text = fmt::format("{}\n  export interface Tables {{\n", kDeclarationsHead);
  for (const auto& [name, type] : tables) text += fmt::format("    {}: {};\n", name, type);
  return fmt::format("{}  }}\n\n  export interface Models {{\n{}  }}\n}}\n", text, models);
}

}  // namespace hw::run
