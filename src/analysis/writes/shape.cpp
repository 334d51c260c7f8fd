#include "analysis/writes/shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/bind/sql_errors.hpp"
#include "analysis/compile/mapped_sql.hpp"
#include "analysis/writes/evolution.hpp"
#include "analysis/writes/write_check.hpp"
#include "base/text.hpp"
#include "lake/layout.hpp"
#include "types/storage.hpp"

namespace hw::analysis {
namespace {

namespace strategy = project::strategy;

const Code kRepeatedColumn{"HW0106", "two columns have one name",
                           "A table cannot have two columns whose names are the same, or differ only in case. DuckDB "
                           "would rename the second without a word. `select *` over a join is the usual cause."};

const Code kStrategy{
    "HW0113", "a strategy does not fit the model's columns",
    "A partition column and scd2's `time=` are dates or timestamps. A cursor's `overlap=` is a duration for those, "
    "and a number for a numeric cursor. `deleted_when=` is a BOOLEAN. scd2 "
    "adds valid_from, valid_to and is_current, and the view NAME_current, so those names are taken. An "
    "append with a cursor and no key compares whole rows, which needs every column to be repeatable."};

const Code kManualColumns{"HW0114", "a manual model's table differs from its @schema",
                          "The statements of a manual model make its table, and nothing is cast for them. The table "
                          "must have exactly the columns and types that `@schema` declares."};

bool is_time(const Type& type) { return type.id == TypeId::Date || is_timestamp(type.id); }

Columns with_nullability(const Binding& binding) {
  Columns columns = binding.columns;
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].nullable = binding.facts.columns[i].nullable;
  return columns;
}

bool has_unique_names(const project::Node& node, const Binding& binding, Diagnostics& diagnostics) {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < binding.columns.size(); ++i) {
    const std::string& name = binding.columns[i].name;
    if (seen.insert(lower(name)).second) continue;
    const auto offset = binding.facts.columns[i].offset;
    diagnostics.push_back(error(kRepeatedColumn, fmt::format("the query returns two columns named `{}`", name),
                                offset ? token_span(node.span.file, *offset) : column_span(node, &binding, name),
                                "rename one with AS, or leave it out with `* EXCLUDE`"));
  }
  return seen.size() == binding.columns.size();
}

/// Whether a table of DuckDB's own could not have this type either.
bool lacks_a_column_type(const Type& type) {
  return type.id == TypeId::Null || type.id == TypeId::Other ||
         std::ranges::any_of(type.fields, [&](const Field& field) {
           return (type.id == TypeId::Struct && field.name.empty()) || lacks_a_column_type(field.type);
         });
}

Assignments unchanged(const Columns& columns) {
  Assignments assignments;
  for (const auto& column : columns) {
    assignments.push_back({.from = column, .to = {column.name, column.type}, .in_place = true, .stored = false});
  }
  return assignments;
}

/// A view stores no value, so its columns keep their types.
std::optional<Assignments> assign_view(const Written& written, Diagnostics& diagnostics) {
  Assignments assignments = unchanged(written.columns);
  for (auto& assignment : assignments) {
    if (!lacks_a_column_type(assignment.from.type) && !is_too_deep(assignment.from.type)) continue;
    const auto stored = check_storable({written.node, {assignment.from}, written.binding}, diagnostics);
    if (!stored) return std::nullopt;
    assignment.to.type = stored->front().to.type;
  }
  return assignments;
}

std::optional<Assignments> assign(const project::Node& node, const Binding& binding, Diagnostics& diagnostics) {
  const Columns columns = with_nullability(binding);
  const Written written{node, columns, &binding};
  const auto& contract = node.write.contract;
  const bool is_view = node.write.traits().is_view();
  if (!contract || std::holds_alternative<project::Seed>(node.body)) {
    auto assignments = is_view ? assign_view(written, diagnostics) : check_storable(written, diagnostics);
    if (!assignments) return std::nullopt;
    for (auto& assignment : *assignments) {
      const Column* declared = contract ? find_column(contract->columns, assignment.to.name) : nullptr;
      assignment.to.nullable = declared == nullptr || declared->nullable;
      if (declared != nullptr && declared->type.id == TypeId::Varchar) assignment.to.type = declared->type;
      if (node.write.as_in_duckdb && !is_view && assignment.from.type.id == TypeId::HugeInt) {
        assignment.to.type = {TypeId::BigInt};
        assignment.mode = CastMode::Explicit;
      }
    }
    return assignments;
  }
  if (!is_view && !check_contract_types(*contract, diagnostics)) return std::nullopt;
  if (node.write.traits().runs_statements) {
    check_manual_columns(node, binding.columns, diagnostics);
    Assignments assignments;
    for (const auto& column : contract->columns) assignments.push_back({column, column});
    return assignments;
  }
  return check_write(written, {"the contract", contract->columns, node.write.cast, contract->spans.front()},
                     diagnostics);
}

class StrategyCheck {
 public:
  StrategyCheck(const project::Node& node, NodeAnalysis& analysed)
      : node_(node), analysed_(analysed), span_(node.write.strategy.span.file ? node.write.strategy.span : node.span) {}

  void run() {
    const auto& chosen = node_.write.strategy.value;
    for (const auto& name : project::named_columns(chosen)) {
      if (find_column(columns(), name) == nullptr) {
        analysed_.diagnostics.push_back(unknown_column(name, node_.name.str(), span_, column_names(columns())));
      }
    }
    std::visit([this](const auto& options) { check(options); }, chosen);
    if (const auto& keep = node_.write.keep) {
      span_ = keep->span;
      const std::string& name = keep->value.column;
      if (find_column(columns(), name) == nullptr)
        analysed_.diagnostics.push_back(unknown_column(name, node_.name.str(), span_, column_names(columns())));
      need_time(name, "the column of `keep`");
    }
  }

 private:
  [[nodiscard]] const Columns& columns() const { return analysed_.table_columns; }

  void refuse(std::string message, std::string help, const Span* at = nullptr) {
    analysed_.diagnostics.push_back(error(kStrategy, std::move(message), at != nullptr ? *at : span_, std::move(help)));
  }

  [[nodiscard]] std::string how_to_retype() const {
    if (node_.kind() != "model")
      return "declare it as DATE or TIMESTAMP under `columns:`, with `cast: assign` if it arrives as text";
    return node_.write.contract ? "declare it as DATE or TIMESTAMP in `@schema`, and return it so"
                                : "cast it in the query";
  }

  void need_time(const std::optional<std::string>& name, std::string_view role) {
    const Column* column = name ? find_column(columns(), *name) : nullptr;
    if (column == nullptr || is_time(column->type)) return;
    refuse(fmt::format("`{}` is {}, but {} must be a date or a timestamp", *name, to_string(column->type), role),
           how_to_retype());
  }

  void check_cursor(const std::optional<std::string>& cursor, const strategy::Overlap& overlap) {
    const Column* column = cursor ? find_column(columns(), *cursor) : nullptr;
    if (column == nullptr) return;
    const std::string what = fmt::format("the cursor `{}` is {}", *cursor, to_string(column->type));
    if (is_nested(column->type.id)) return refuse(what, "use a timestamp, a number or text");
    if (!is_numeric(column->type.id) && !overlap.number.empty()) {
      refuse(what + ", but an overlap without a unit is for a number",
             is_time(column->type) ? "write a duration, such as 90s, 6h or 3d"
                                   : "remove `overlap`, or name a cursor that is a number");
    } else if (is_numeric(column->type.id) && overlap.time.count() > 0) {
      refuse(what + ", but a cursor whose overlap is a duration must be a date or a timestamp",
             "write a number, as in `overlap=1000`");
    } else if (overlap.time.count() > 0) {
      need_time(cursor, "a cursor with an overlap");
    }
  }

  void check(const strategy::Table& /*table*/) {}
  void check(const strategy::Incremental& /*incremental*/) {}
  void check(const strategy::Changes& /*changes*/) {}
  void check(const strategy::Continuous& /*continuous*/) {}
  void check(const strategy::View& /*view*/) {}
  void check(const strategy::Manual& /*manual*/) {}
  void check(const strategy::Applied& /*applied*/) {}
  void check(const strategy::Snapshot& /*snapshot*/) {}

  void check(const strategy::Merge& merge) {
    check_cursor(merge.cursor, merge.overlap);
    const Column* flag = merge.deleted_when ? find_column(columns(), *merge.deleted_when) : nullptr;
    if (flag == nullptr || flag->type.id == TypeId::Boolean) return;
    refuse(fmt::format("`{}` is {}, but `deleted_when=` needs a BOOLEAN", flag->name, to_string(flag->type)),
           "name a column that holds a condition, such as `deleted_at is not null`");
  }

  void check(const strategy::Append& append) {
    check_cursor(append.cursor, append.overlap);
    if (!append.cursor || !append.key.empty()) return;
    const Binding& binding = *analysed_.binding;
    for (std::size_t i = 0; i < binding.columns.size(); ++i) {
      if (!binding.facts.columns[i].is_volatile) continue;
      const Span at = column_span(node_, &binding, binding.columns[i].name);
      refuse(fmt::format("`{}` changes from run to run, so rows that tie with the cursor would be stored twice",
                         binding.columns[i].name),
             "add `key=` to the append, so that rows are compared by their key", &at);
    }
  }

  void check(const strategy::Scd2& scd2) {
    need_time(scd2.time, "`time=`");
    for (const auto& added : lake::scd2_columns()) {
      if (find_column(columns(), added.name) == nullptr) continue;
      const Span at = column_span(node_, analysed_.binding.get(), added.name);
      refuse(fmt::format("scd2 adds a column `{}`, and the query has one too", added.name),
             node_.kind() == "model" ? "rename yours"
                                     : "load it as a table, and keep the history in a model that renames the column",
             &at);
    }
  }

  void check(const strategy::Windowed& windowed) {
    need_time(windowed.column, "a partition column");
    const Column* column = find_column(columns(), windowed.column);
    if (column != nullptr && column->type.id == TypeId::Date && windowed.grain == strategy::Grain::Hourly) {
      refuse(fmt::format("`{}` is a DATE, which has no hours", column->name), "partition daily, or by a timestamp");
    }
  }

  void check(const strategy::Dynamic& dynamic) {
    const Column* column = find_column(columns(), dynamic.column);
    if (column != nullptr && is_nested(column->type.id)) {
      refuse(fmt::format("`{}` is {}, which cannot name a partition", column->name, to_string(column->type)),
             "partition by a date, a number or text");
    }
    if (column != nullptr && columns().size() == 1)
      refuse("the partition column is the only one", "select more columns");
  }

  const project::Node& node_;
  NodeAnalysis& analysed_;
  Span span_;
};

/// The lake has no VARCHAR(n): the write enforces the length.
void forget_lengths(Type& type) {
  if (type.id == TypeId::Varchar) type.width = 0;
  for (auto& field : type.fields) forget_lengths(field.type);
}

void set_table_columns(Columns columns, NodeAnalysis& analysed) {
  for (auto& column : columns) forget_lengths(column.type);
  analysed.table_columns = std::move(columns);
}

void add_scd2_columns(const project::Node& node, Columns& columns) {
  if (!node.write.traits().keeps_history) return;
  for (const auto& added : lake::scd2_columns()) {
    if (find_column(columns, added.name) == nullptr) columns.push_back(added);
  }
}

bool is_tested_not_null(const project::Node& node, const std::string& column) {
  return std::ranges::any_of(node.tests, [&](const project::TestSpec& test) {
    const auto* not_null = std::get_if<project::test::NotNull>(&test.kind);
    return not_null != nullptr && test.severity == Severity::Error && contains_name(not_null->columns, column);
  });
}

/// A view's rows change after its tests ran, scd2's tests see only current rows, and rows that are kept may come
/// from an earlier query.
void prove_nullability(const project::Node& node, NodeAnalysis& analysed) {
  const auto& chosen = node.write.strategy.value;
  const bool keeps_history = project::traits_of(chosen).keeps_history;
  const bool tests_prove = !keeps_history && !project::traits_of(chosen).is_view();
  analysed.columns = analysed.table_columns;
  for (std::size_t i = 0; i < analysed.columns.size(); ++i) {
    Column& column = analysed.columns[i];
    if ((tests_prove && is_tested_not_null(node, column.name)) ||
        (keeps_history && (column.name == "valid_from" || column.name == "is_current")) ||
        (!project::keeps_rows(chosen) && i < analysed.assignments.size() && !analysed.assignments[i].from.nullable)) {
      column.nullable = false;
    }
  }
}

}  // namespace

void check_manual_columns(const project::Node& node, const Columns& actual, Diagnostics& diagnostics) {
  const project::Contract& contract = *node.write.contract;
  const auto refuse = [&](std::string message, const Span& span) {
    diagnostics.push_back(
        error(kManualColumns, std::move(message), span,
              "make `@schema` and the statements agree; an ALTER TABLE among them changes the stored table"));
  };
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    Column declared = contract.columns[i];
    forget_lengths(declared.type);
    const Column* column = find_column(actual, declared.name);
    if (column == nullptr) {
      refuse(fmt::format("`@schema` declares `{}`, which {} lacks", declared.name, node.name.str()), contract.spans[i]);
    } else if (column->type != declared.type) {
      refuse(fmt::format("`{}` is {} in {}, but `@schema` declares {}", declared.name, to_string(column->type),
                         node.name.str(), to_string(declared.type)),
             contract.spans[i]);
    }
  }
  for (const auto& column : actual) {
    if (find_column(contract.columns, column.name) != nullptr) continue;
    refuse(fmt::format("{} has `{}`, which `@schema` lacks", node.name.str(), column.name), contract.spans.front());
  }
}

void assume_contract(const project::Node& node, NodeState otherwise, NodeAnalysis& analysed) {
  analysed.state = otherwise;
  if (!node.write.contract || std::holds_alternative<project::Seed>(node.body)) return;
  analysed.state = NodeState::Bound;
  set_table_columns(node.write.contract->columns, analysed);
  add_scd2_columns(node, analysed.table_columns);
  prove_nullability(node, analysed);
}

void decide_shape(const project::Project& project, NodeId id, const AnalysisOptions& options,
                  const std::vector<NodeAnalysis>& earlier, NodeAnalysis& analysed) {
  const project::Node& node = project.nodes[id];
  const bool is_sound = has_unique_names(node, *analysed.binding, analysed.diagnostics);
  auto assignments = is_sound ? assign(node, *analysed.binding, analysed.diagnostics) : std::nullopt;
  if (!assignments) return assume_contract(node, NodeState::Broken, analysed);

  analysed.state = NodeState::Bound;
  analysed.assignments = std::move(*assignments);
  Columns columns;
  columns.reserve(analysed.assignments.size());
  for (const auto& assignment : analysed.assignments) columns.push_back(assignment.to);
  set_table_columns(std::move(columns), analysed);
  if (!node.malformed) StrategyCheck(node, analysed).run();
  add_scd2_columns(node, analysed.table_columns);
  if (!node.malformed) fit_stored_table(project, id, options, earlier, analysed);
  prove_nullability(node, analysed);
}

}  // namespace hw::analysis
