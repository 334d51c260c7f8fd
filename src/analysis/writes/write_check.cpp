#include "analysis/writes/write_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <variant>

#include "analysis/compile/mapped_sql.hpp"
#include "base/text.hpp"
#include "types/fit.hpp"
#include "types/storage.hpp"

namespace hw::analysis {
namespace {

const Code kNeedsMode{
    "HW0301", "a column's type needs a cast that the mode does not allow",
    "A write adds only the casts that its mode allows. `strict`, the default, converts where no value "
    "can change. `assign` also parses text, and fails on a value that would be rounded. `explicit` "
    "also narrows and rounds. Cast the column in the query, or set the mode with `@cast`, a sink's "
    "`cast=`, or `cast:` in headwater.yml."};
const Code kNoCast{"HW0302", "no mode converts a column's type",
                   "No write converts between unrelated types, such as DATE and INTEGER. Lists, structs and maps are "
                   "never cast: they must match in shape, field names and leaf types at every depth. Build the value "
                   "in the query, or change the destination."};
const Code kMissingColumn{"HW0303", "a column of the destination is not written",
                          "Columns match by name, never by position, and the query must give each one that the "
                          "destination has. To leave one empty, select `NULL::TYPE AS name`."};
const Code kExtraColumn{"HW0304", "the destination has no such column",
                        "Columns match by name, never by position, and a write never drops one. Leave it out of the "
                        "query, or add it to the destination."};
const Code kNullableCast{
    "HW0305", "a column that may be NULL needs a cast into a NOT NULL column",
    "In every mode, a cast into a NOT NULL column is added only where the value is proven not to be NULL: by a "
    "declaration, a `not_null` test on an upstream table, COALESCE or an IS NOT NULL filter. With matching types the "
    "write is accepted, and fails if it meets a NULL."};
const Code kOwnCast{"HW0306", "the query's own cast does not give the destination's type",
                    "A write never wraps a CAST or TRY_CAST of yours in a cast that could change the value, whatever "
                    "the mode. Cast to the destination's type, or to one that `strict` accepts for it."};
const Code kUnstorable{"HW0307", "the lake cannot store a column's type",
                       "Tables are stored as Parquet. Most types that it lacks are stored exactly as another: HUGEINT "
                       "as DECIMAL(38,0), ENUM as VARCHAR, ARRAY as a list. UNION, a struct without field names and a "
                       "VARIANT inside another value have no such form. A contract must name the type that is stored."};

const lineage::ColumnFacts* facts_of(const Binding* binding, std::string_view name) {
  if (binding == nullptr) return nullptr;
  const Column* column = find_column(binding->columns, name);
  if (column == nullptr) return nullptr;
  const auto index = static_cast<std::size_t>(column - binding->columns.data());
  return index < binding->facts.columns.size() ? &binding->facts.columns[index] : nullptr;
}

/// An error at a column's expression, with the columns that its value came from.
Diagnostic column_error(const Written& written, const Column& column, const Code& code, std::string message,
                        std::string help) {
  auto result =
      error(code, std::move(message), column_span(written.node, written.binding, column.name), std::move(help));
  const auto* facts = facts_of(written.binding, column.name);
  if (facts == nullptr) return result;
  std::vector<std::string> sources;
  for (const auto& input : lineage::inputs_of(facts->origin)) {
    if (input.kind == lineage::EdgeKind::Conditional || input.kind == lineage::EdgeKind::Window) continue;
    auto name = input.relation + "." + dotted_part(input.column) + (input.field.empty() ? "" : "." + input.field);
    if (!contains_name(sources, name)) sources.push_back(std::move(name));
  }
  if (!sources.empty()) result.notes.push_back("from " + join(sources, ", "));
  return result;
}

/// The first place where two nested types differ, as "`v.a[]` is DATE, not TIMESTAMP".
std::string first_difference(const std::string& path, const Type& from, const Type& to) {
  if (from.id == to.id && is_nested(from.id) && from.fields.size() == to.fields.size()) {
    const bool named = from.id == TypeId::Struct || from.id == TypeId::Union;
    for (std::size_t i = 0; i < from.fields.size(); ++i) {
      const Field& a = from.fields[i];
      const Field& b = to.fields[i];
      if (named && !iequals(a.name, b.name)) {
        return fmt::format("field {} of `{}` is `{}`, not `{}`", i + 1, path, a.name, b.name);
      }
      if (!types_match(a.type, b.type)) {
        return first_difference(path + (a.name.empty() ? "[]" : "." + a.name), a.type, b.type);
      }
    }
  }
  return fmt::format("`{}` is {}, not {}", path, to_string(from), to_string(to));
}

/// Words each misfit for one write.
struct Explain {
  const Written& written;
  const Destination& destination;

  [[nodiscard]] bool has_query() const { return std::holds_alternative<project::SqlModel>(written.node.body); }

  [[nodiscard]] std::string how_to_set(CastMode mode) const {
    if (destination.is_sink) return fmt::format("add `cast={}` to the sink", to_string(mode));
    return (written.node.kind() == "model" ? "add " : "set ") + written.node.spell_option("cast", to_string(mode));
  }

  [[nodiscard]] std::string own_fix(const Column& from, const Column& to) const {
    if (has_query()) return fmt::format("cast it to {} in the query", to_string(to.type));
    // Nobody alters a stored table by hand, but a declaration decides how its new values are read.
    if (!destination.is_sink && !written.node.write.contract) {
      return fmt::format("declare the `columns:` of {}, with `{}: {}`", written.node.name.str(), to.name,
                         to_string(to.type));
    }
    return fmt::format("make {} take {}", destination.description, to_string(from.type));
  }

  [[nodiscard]] Diagnostic mismatch(const Code& code, const Column& from, const Column& to, std::string message,
                                    std::string help) const {
    message += fmt::format(", but {} expects {}{}", destination.description, to_string(to.type),
                           &code == &kNullableCast ? " NOT NULL" : "");
    if (&code == &kNeedsMode) message += fmt::format(" and the cast mode is {}", to_string(destination.mode));
    auto result = column_error(written, from, code, std::move(message), std::move(help));
    if (&code != &kNeedsMode) result.notes.push_back(fmt::format("the cast mode is {}", to_string(destination.mode)));
    return result;
  }

  Diagnostic operator()(const misfit::Refused& misfit) const {
    const auto& [from, to, weakest] = misfit;
    auto message = fmt::format("`{}` is {}", from.name, to_string(from.type));
    if (from.type.id == TypeId::Integer &&
        iequals(column_span(written.node, written.binding, from.name).text(), "null")) {
      return mismatch(weakest ? kNeedsMode : kNoCast, from, to, message,
                      fmt::format("a bare NULL is an INTEGER: write `NULL::{}`", to_string(to.type)));
    }
    if (!weakest && !is_nested(from.type.id) && !is_nested(to.type.id)) {
      return mismatch(kNoCast, from, to, message,
                      "no mode converts between these types: change the value or its destination");
    }
    if (!weakest) {
      auto result = mismatch(kNoCast, from, to, message, "no mode casts a list, struct or map: " + own_fix(from, to));
      result.notes.push_back(first_difference(from.name, from.type, to.type));
      return result;
    }
    auto result = mismatch(kNeedsMode, from, to, message,
                           fmt::format("{}, or {} to {} on write", own_fix(from, to), how_to_set(*weakest),
                                       weakest == CastMode::Assign ? "parse it" : "allow a lossy cast"));
    if (from.type.id == TypeId::HugeInt) {
      result.notes.emplace_back("a sum of integers is a HUGEINT, which any DECIMAL column takes without a cast");
    }
    return result;
  }

  Diagnostic operator()(const misfit::OwnCast& misfit) const {
    const auto& [from, to] = misfit;
    auto result =
        mismatch(kOwnCast, from, to, fmt::format("`{}` is {} by the query's own cast", from.name, to_string(from.type)),
                 fmt::format("change your cast to give {}", to_string(to.type)));
    result.notes.emplace_back("its result is not strictly assignable, and no mode wraps your cast in another");
    return result;
  }

  Diagnostic operator()(const misfit::Nullable& misfit) const {
    const auto& [from, to] = misfit;
    return mismatch(kNullableCast, from, to, fmt::format("`{}` is {} and may be NULL", from.name, to_string(from.type)),
                    fmt::format("{} so that the write checks each row, or rule NULL out with {}", own_fix(from, to),
                                has_query() ? "COALESCE or IS NOT NULL" : "a NOT NULL declaration"));
  }

  /// The names in `columns` that `others` lacks.
  static std::vector<std::string> unmatched(const Columns& columns, const Columns& others) {
    auto names = column_names(columns);
    std::erase_if(names, [&](const std::string& name) { return find_column(others, name) != nullptr; });
    return names;
  }

  Diagnostic operator()(const misfit::Missing& misfit) const {
    const auto& name = misfit.to.name;
    const auto near = closest(name, unmatched(written.columns, destination.columns));
    return error(
        kMissingColumn,
        fmt::format("{} has a column `{}`, but {} gives none", destination.description, name, written.node.name.str()),
        declaration(name),
        near ? fmt::format("columns match by name: rename `{}` to `{}`", *near, name)
             : fmt::format("columns match by name: add a {} column `{}`{}", to_string(misfit.to.type), name,
                           destination.is_sink ? ", even if it is all NULL"
                                               : ", or remove it from " + destination.description));
  }

  Diagnostic operator()(const misfit::Extra& misfit) const {
    const auto& from = misfit.from;
    return column_error(written, from, kExtraColumn,
                        fmt::format("{} has no column `{}`", destination.description, from.name),
                        did_you_mean(from.name, unmatched(destination.columns, written.columns),
                                     fmt::format("leave it out, or add `{} {}` to {}", from.name, to_string(from.type),
                                                 destination.description)));
  }

  /// Where a column of the destination is declared.
  [[nodiscard]] Span declaration(std::string_view name) const {
    const auto& contract = written.node.write.contract;
    const Column* column = contract && !destination.is_sink ? find_column(contract->columns, name) : nullptr;
    if (column != nullptr) return contract->spans.at(column - contract->columns.data());
    return destination.span.file ? destination.span : written.node.span;
  }
};

}  // namespace

std::optional<Assignments> check_write(const Written& written, const Destination& destination,
                                       Diagnostics& diagnostics) {
  std::vector<std::string> own_casts;
  for (const auto& column : written.columns) {
    const auto* facts = facts_of(written.binding, column.name);
    // Once a contract has given the column another type, the user's cast is no longer the last word on it.
    if (facts != nullptr && facts->is_user_cast &&
        types_match(find_column(written.binding->columns, column.name)->type, column.type)) {
      own_casts.push_back(column.name);
    }
  }
  auto fit = fit_columns(written.columns, destination.columns, destination.mode, own_casts);
  if (const auto* misfits = std::get_if<Misfits>(&fit)) {
    for (const auto& misfit : *misfits) diagnostics.push_back(std::visit(Explain{written, destination}, misfit));
    return std::nullopt;
  }
  auto assignments = std::get<Assignments>(std::move(fit));
  const bool is_view = written.node.write.traits().is_view();
  for (auto& assignment : assignments) assignment.stored = destination.is_sink || !is_view;
  return assignments;
}

std::optional<Assignments> check_storable(const Written& written, Diagnostics& diagnostics) {
  Assignments assignments;
  assignments.reserve(written.columns.size());
  for (const auto& column : written.columns) {
    auto stored = stored_type(column.type);
    if (const auto* refusal = std::get_if<Unstorable>(&stored)) {
      diagnostics.push_back(column_error(
          written, column, kUnstorable,
          fmt::format("`{}` is {}, but {}", column.name, to_string(column.type), refusal->reason), refusal->help));
    } else {
      assignments.push_back({.from = column, .to = {column.name, std::get<Type>(std::move(stored))}, .in_place = true});
    }
  }
  if (assignments.size() < written.columns.size()) return std::nullopt;
  return assignments;
}

bool check_contract_types(const project::Contract& contract, Diagnostics& diagnostics) {
  const std::size_t before = diagnostics.size();
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const Column& column = contract.columns[i];
    const auto stored = stored_type(column.type);
    const Type* type = std::get_if<Type>(&stored);
    if (type != nullptr && *type == column.type) continue;
    const auto refusal = type == nullptr ? std::get<Unstorable>(stored)
                                         : Unstorable{"the lake cannot hold that type",
                                                      fmt::format("declare it as {}", to_string(*type))};
    diagnostics.push_back(error(
        kUnstorable, fmt::format("`{}` is declared as {}, but {}", column.name, to_string(column.type), refusal.reason),
        contract.spans.at(i), refusal.help));
  }
  return diagnostics.size() == before;
}

Span column_span(const project::Node& node, const Binding* binding, std::string_view column) {
  const auto* facts = facts_of(binding, column);
  if (facts == nullptr || !facts->offset || !node.span.file || *facts->offset >= node.span.file->text.size()) {
    return node.span;
  }
  return token_span(node.span.file, *facts->offset);
}

}  // namespace hw::analysis
