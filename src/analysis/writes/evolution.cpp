#include "analysis/writes/evolution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "analysis/compile/logic.hpp"
#include "analysis/writes/write_check.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "duck/nested.hpp"
#include "lake/layout.hpp"
#include "lake/renamed_columns.hpp"
#include "types/common_type.hpp"

namespace hw::analysis {
namespace {

using project::OnLogicChange;
using project::OnSchemaChange;

const Code kSchemaChange{
    "HW0115", "the columns differ from the stored table's",
    "A table that keeps its rows does not change shape unasked. `@on_schema_change add` adds new "
    "columns, keeps the old ones, and widens a type as a source or a seed does, where every stored value "
    "survives. `sync` also drops columns, and widens for any reason. `@renamed_column` keeps a column's "
    "values under a new name. `run --full-refresh` discards the stored rows, and builds the table again."};

const Code kLayoutChange{
    "HW0116", "the strategy, key or partitioning changed",
    "The stored rows were written under other rules, and may break the new ones: two rows for one "
    "key, or windows cut elsewhere. `run NAME --full-refresh` discards them and builds the table again, and "
    "`@on_logic_change rebuild` does so whenever it is needed."};

const Code kLogicChange{
    "HW0117", "the query changed, and the table keeps older rows",
    "Rows that are already stored were computed by an earlier query. `@on_logic_change forward`, "
    "the default, keeps them. `rebuild` builds the table again, and `fail` stops until you do. "
    "The macros and views that it reads through are part of the query. Comments, layout and aliases are no change."};

const Code kDropsColumn{
    "HW0118", "the next write drops a stored column",
    "`@on_schema_change sync` drops a column that the query no longer has, with its values, and a "
    "renamed column looks just so. `@renamed_column old -> new` keeps them under the new name. "
    "A run asks before it drops a column of an scd2 table, of an incremental source, or on a protected target."};

const Code kIgnoredColumn{"HW1706", "a new column is not stored",
                          "By default, a dbt incremental model leaves out the columns that its stored table lacks. "
                          "`on_schema_change` adds them, and `run --full-refresh` builds the table again with them."};

const Code kBadColumnRename{
    "HW1404", "@renamed_column does not fit the table",
    "`@renamed_column old -> new` names a column of the stored table, and one that is written now. "
    "If the table has both, they become one, unless a row has different values in them. Once every "
    "target has run, the line may stay or go."};

Span strategy_span(const project::Node& node) {
  return node.write.strategy.span.file ? node.write.strategy.span : node.span;
}

/// Whether the project can compute the table's rows again, as long as its inputs still have theirs.
bool can_be_recomputed(const project::Node& node, const lake::StoredTable* stored) {
  const auto& traits = node.write.traits();
  return node.kind() == "model" && !traits.keeps_history && !traits.runs_statements &&
         node.write.refresh != project::Refresh::Never && (stored == nullptr || !holds_only_copy(node, *stored));
}

/// How to get a table that the stored one does not bind.
std::string start_again_help(const project::Node& node, const lake::StoredTable* stored) {
  std::string beside = "a new name starts a new table, and leaves the stored one as it is";
  if (!can_be_recomputed(node, stored)) return beside;
  return fmt::format(
      "if its inputs still hold all of its rows, `headwater run {} --full-refresh` builds it again; if not, {}",
      shell_word(node.name.str()), beside);
}

/// The name under which the table has a column now.
std::string stored_name(const project::Node& node, const lake::StoredTable& stored, const std::string& name) {
  for (const auto& [column, from] : lake::after_renames(stored.columns, node.write.renamed_columns, {})) {
    if (iequals(column.name, name)) return from.back().name;
  }
  return name;
}

/// A new name for a column is no change of logic.
bool keeps_logic(const project::Node& node, const lake::StoredTable& stored, const NodeAnalysis& analysed) {
  const std::string& logic = stored.last->fingerprint.logic;
  if (logic.empty() || logic == analysed.logic.hex()) return true;
  if (node.write.renamed_columns.empty() || !analysed.binding || node.kind() != "model") return false;
  Binding as_stored = *analysed.binding;
  for (auto& column : as_stored.columns) column.name = stored_name(node, stored, column.name);
  const Hash no_tokens;
  return logic == logic_of(node, as_stored, &no_tokens).hex();
}

/// Whether a node is a source or a seed, or comes after one.
bool is_fed_from_outside(const project::Project& project, NodeId id, const std::vector<NodeAnalysis>& earlier,
                         const NodeAnalysis& analysed) {
  std::vector<bool> seen(earlier.size());
  std::vector<NodeId> pending = analysed.inputs;
  while (project.nodes[id].kind() == "model") {
    if (pending.empty()) return false;
    id = pending.back();
    pending.pop_back();
    if (!seen[id]) pending.insert(pending.end(), earlier[id].inputs.begin(), earlier[id].inputs.end());
    seen[id] = true;
  }
  return true;
}

/// False where the table is to be built again.
bool may_continue(const project::Node& node, const lake::StoredTable& stored, NodeAnalysis& analysed) {
  const lake::WriteRecord& last = *stored.last;
  if (last.layout.empty()) return false;
  const std::string layout = project::describe(node.write.strategy.value).layout;
  const bool rebuilds =
      node.write.on_logic_change == OnLogicChange::Rebuild && !project::recorded_traits(last.layout).is_only_copy;
  if (!keeps_layout(node, stored)) {
    if (!rebuilds) {
      analysed.diagnostics.push_back(
          error(kLayoutChange,
                fmt::format("{} holds rows written as `{}`, and is now `{}`", node.name.str(), last.layout,
                            layout.empty() ? std::string(node.write.traits().name) : layout),
                strategy_span(node), "undo that to go on with these rows; or " + start_again_help(node, &stored)));
    }
    return false;
  }
  const bool is_own = !keeps_logic(node, stored, analysed);
  if (!is_own && !analysed.changed_view) return true;
  if (rebuilds) return false;
  const bool fails = node.write.on_logic_change == OnLogicChange::Fail;
  std::string help =
      fails ? node.spell_option("on_logic_change", "forward") + " keeps them and goes on" : "they are kept";
  if (can_be_recomputed(node, &stored)) {
    help += fmt::format("{} `headwater restate {}` computes them again", fails ? ", and then" : ";",
                        shell_word(node.name.str()));
  }
  analysed.diagnostics.push_back((fails ? error : warning)(
      kLogicChange,
      fmt::format("the logic of {} changed{}, and its stored rows were computed by the old one", node.name.str(),
                  is_own ? "" : " in the view " + analysed.changed_view->str()),
      strategy_span(node), help));
  return true;
}

/// The table that a write starts from.
struct Before {
  Columns columns;
  /// Null where only schemas.yml tells of it.
  const lake::StoredTable* table = nullptr;
  /// The new columns are those of only some files, which says nothing of the others.
  bool sees_a_part = false;
};

/// Works out the table after a write, from the stored columns and those that the model now has.
class Evolution {
 public:
  /// `may_widen` says whether the policy lets a stored type change.
  Evolution(const project::Node& node, const Before& before, std::function<bool()> may_widen, NodeAnalysis& analysed)
      : node_(node),
        before_(before),
        renamed_(lake::after_renames(before.columns, node.write.renamed_columns, analysed.table_columns)),
        may_widen_(std::move(may_widen)),
        analysed_(analysed),
        policy_(node.write.on_schema_change) {
    for (const auto& each : renamed_) stored_.push_back(each.column);
  }

  void run() {
    for (const auto& rename : node_.write.renamed_columns) check(rename);
    for (const auto& column : stored_) keep(column);
    for (const auto& column : analysed_.table_columns) {
      if (find_column(stored_, column.name) == nullptr) add(column);
    }
    if (!differences_.empty()) {
      Diagnostic problem = error(kSchemaChange,
                                 fmt::format("the columns of {} differ from those that are stored: {}",
                                             node_.name.str(), join(differences_, "; ")),
                                 column_span(node_, analysed_.binding.get(), first_), help());
      if (lacks_column_)
        problem.notes.push_back(node_.spell_option("renamed_column", "OLD -> NEW") +
                                " keeps a column's values under a new name");
      analysed_.diagnostics.push_back(std::move(problem));
      return;
    }
    analysed_.table_columns = std::move(result_);
  }

 private:
  /// The stored columns that have the values of one of `stored_`.
  [[nodiscard]] const Columns& origins(const Column& stored) const {
    return renamed_.at(&stored - stored_.data()).from;
  }

  void check(const project::RenamedColumn& rename) {
    const auto refuse = [&](auto severity, std::string message, std::string help) {
      analysed_.diagnostics.push_back(severity(kBadColumnRename, std::move(message), rename.span, std::move(help)));
    };
    const auto goes_on = [&](const project::RenamedColumn& later) { return iequals(later.from, rename.to); };
    if (std::ranges::any_of(node_.write.renamed_columns, goes_on)) return;
    const Column* stored = find_column(stored_, rename.to);
    const bool is_written = find_column(analysed_.table_columns, rename.to) != nullptr;
    if (stored == nullptr) {
      if (!is_written) return;
      return refuse(
          warning, fmt::format("{} has no stored column `{}`", node_.name.str(), rename.from),
          did_you_mean(rename.from, column_names(stored_), "its columns are " + quoted_list(column_names(stored_))));
    }
    const Columns& from = origins(*stored);
    if (!is_written && !before_.sees_a_part && !iequals(from.back().name, rename.to)) {
      return refuse(
          error, fmt::format("{} has no column `{}` now", node_.name.str(), rename.to),
          did_you_mean(rename.to, column_names(analysed_.table_columns), "give the name that the column has now"));
    }
    for (std::size_t i = 1; i < from.size(); ++i) {
      const auto differs = [&](const Column& other) {
        return !common_type(other.type, from[i].type) ||
               (before_.table != nullptr &&
                before_.table->may_have_row(
                    duck::sql("{} <> {}", duck::Identifier{other.name}, duck::Identifier{from[i].name})));
      };
      if (std::none_of(from.begin(), from.begin() + static_cast<std::ptrdiff_t>(i), differs)) continue;
      refuse(error,
             fmt::format("{} has both `{}` and `{}`, and they do not hold the same", node_.name.str(), from[i].name,
                         rename.to),
             "remove the rename, and choose between the two in a model");
    }
  }

  void differ(const std::string& column, std::string difference, std::optional<OnSchemaChange> cure) {
    if (differences_.empty()) first_ = column;
    differences_.push_back(std::move(difference));
    cure_ = cure && cure_ ? std::max(cure, cure_) : std::nullopt;
  }

  [[nodiscard]] std::string help() const {
    if (!cure_) return "restore the columns as they are stored; or " + start_again_help(node_, before_.table);
    const bool offers_drop = cure_ == OnSchemaChange::Add && lacks_column_ && !before_.sees_a_part;
    return fmt::format("add {}{}",
                       node_.spell_option("on_schema_change", cure_ == OnSchemaChange::Add ? "add" : "sync"),
                       offers_drop ? " to keep the stored values, or `sync` to drop them" : "");
  }

  void leave_out(const Column& column) {
    std::erase_if(analysed_.assignments, [&](const Assignment& each) { return each.to.name == column.name; });
    for (Assignment& each : analysed_.assignments) each.in_place = false;
    analysed_.diagnostics.push_back(
        warning(kIgnoredColumn, fmt::format("`{}` is new, and is left out of {}", column.name, node_.name.str()),
                column_span(node_, analysed_.binding.get(), column.name),
                node_.spell_option("on_schema_change", "add") + " stores it"));
  }

  void add(const Column& column) {
    if (policy_ == OnSchemaChange::Ignore) return leave_out(column);
    if (!column.nullable) {
      differ(column.name, fmt::format("`{}` is new and NOT NULL, but stored rows have no value for it", column.name),
             std::nullopt);
    } else if (policy_ == OnSchemaChange::Fail && !(column.name == "_file" && node_.kind() == "source")) {
      differ(column.name, fmt::format("`{}` {} is new", column.name, to_string(column.type)), OnSchemaChange::Add);
    }
    result_.push_back(column);
  }

  void miss(const Column& stored) {
    lacks_column_ = true;
    if (policy_ == OnSchemaChange::Fail || policy_ == OnSchemaChange::Ignore) {
      differ(stored.name, fmt::format("`{}` is gone", stored.name), OnSchemaChange::Add);
    } else if (policy_ == OnSchemaChange::Add || before_.sees_a_part) {
      result_.push_back({stored.name, stored.type});
    } else {
      analysed_.diagnostics.push_back(warning(
          kDropsColumn,
          fmt::format("the next write drops `{}` from {}, with its stored values", stored.name, node_.name.str()),
          strategy_span(node_),
          fmt::format("{} keeps them, and {} gives them a new name", node_.spell_option("on_schema_change", "add"),
                      node_.spell_option("renamed_column", stored.name + " -> NEW"))));
    }
  }

  void keep(const Column& stored) {
    const Column* wanted = find_column(analysed_.table_columns, stored.name);
    if (wanted == nullptr) return miss(stored);
    result_.push_back({stored.name, stored.type, wanted->nullable});
    const auto assignment =
        std::ranges::find_if(analysed_.assignments, [&](const auto& a) { return a.to.name == wanted->name; });
    if (assignment == analysed_.assignments.end()) return;
    assignment->to.name = stored.name;
    if (wanted->type != stored.type) retype(stored, *wanted, *assignment);
  }

  /// The type that holds the stored values and the new ones, if any. A declared type must be that type.
  [[nodiscard]] std::optional<Type> wider_type(const Column& stored, const Type& wanted, bool is_declared) const {
    if (is_declared && is_integer(stored.type.id) && wanted == Type{TypeId::Varchar}) return wanted;
    Type type = stored.type;
    if (before_.table != nullptr && origins(stored).size() == 1) {
      type = duck::by_its_values(origins(stored).front(), wanted, before_.table->may_have_row);
    }
    if (!is_declared) return common_type(type, wanted);
    return common_type(wanted, type) == wanted ? std::optional(wanted) : std::nullopt;
  }

  /// A contract fixes the type. Without one, the stored type widens where it may, and otherwise stays if the cast rules
  /// let the new values into it.
  void retype(const Column& stored, const Column& wanted, Assignment& assignment) {
    const bool is_declared = node_.write.contract && find_column(node_.write.contract->columns, wanted.name) != nullptr;
    const auto wider = wider_type(stored, wanted.type, is_declared);
    const bool widens = wider.has_value();
    // The cast rules leave a struct alone, but one that lacks fields or has them in another order loses nothing.
    if (wider && (may_widen_() || (*wider == stored.type && before_.sees_a_part))) {
      result_.back().type = *wider;
      assignment.in_place = assignment.in_place && assignment.to.type == *wider;
      assignment.to.type = *wider;
      return;
    }
    if (is_declared) {
      return differ(
          stored.name,
          fmt::format("`{}` is declared {}, but stored as {}", stored.name, to_string(wanted.type),
                      to_string(stored.type)),
          widens ? std::optional(node_.kind() == "model" ? OnSchemaChange::Sync : OnSchemaChange::Add) : std::nullopt);
    }
    Diagnostics refusals;
    const Destination table{
        "the stored table " + node_.name.str(), {result_.back()}, node_.write.cast, strategy_span(node_)};
    if (const auto fitted = check_write({node_, {assignment.from}, analysed_.binding.get()}, table, refusals)) {
      assignment = fitted->front();
      assignment.in_place = false;
    }
    for (auto& refusal : refusals) {
      refusal.notes.push_back(widens
                                  ? node_.spell_option("on_schema_change", node_.kind() == "model" ? "sync" : "add") +
                                        " would widen the stored column"
                                  : start_again_help(node_, before_.table));
    }
    append(analysed_.diagnostics, refusals);
  }

  const project::Node& node_;
  const Before& before_;
  std::vector<lake::RenamedStored> renamed_;
  Columns stored_;  ///< under their new names
  std::function<bool()> may_widen_;
  NodeAnalysis& analysed_;
  OnSchemaChange policy_;
  bool lacks_column_ = false;
  Columns result_;
  std::vector<std::string> differences_;
  std::string first_;
  std::optional<OnSchemaChange> cure_ = OnSchemaChange::Add;
};

}  // namespace

const lake::StoredTable* stored_table(const lake::LakeState& state, const project::Node& node) {
  const lake::StoredTable* own = state.find(node.name);
  return own == nullptr && node.write.renamed_from ? state.find(node.write.renamed_from->value) : own;
}

bool holds_only_copy(const project::Node& node, const lake::StoredTable& stored) {
  const std::string layout = stored.last ? stored.last->layout : project::describe(node.write.strategy.value).layout;
  return project::recorded_traits(layout).keeps_history || project::recorded_traits(layout).is_only_copy ||
         (!layout.empty() && std::holds_alternative<project::Source>(node.body));
}

bool keeps_layout(const project::Node& node, const lake::StoredTable& stored) {
  project::Strategy strategy = node.write.strategy.value;
  if (project::describe(strategy).layout == stored.last->layout) return true;
  const auto name_as_stored = [&](auto& options) {
    if constexpr (requires { options.column; }) options.column = stored_name(node, stored, options.column);
    if constexpr (requires { options.key; }) {
      for (auto& column : options.key) column = stored_name(node, stored, column);
    }
  };
  std::visit(name_as_stored, strategy);
  return project::describe(strategy).layout == stored.last->layout;
}

bool drops_stored_column(const NodeAnalysis& analysed) {
  return std::ranges::count(analysed.diagnostics, &kDropsColumn, &Diagnostic::code) > 0;
}

void fit_stored_table(const project::Project& project, NodeId id, const AnalysisOptions& options,
                      const std::vector<NodeAnalysis>& earlier, NodeAnalysis& analysed) {
  const project::Node& node = project.nodes[id];
  if (id < options.full_refresh.size() && options.full_refresh[id]) return;
  const lake::StoredTable* stored = options.lake != nullptr ? stored_table(*options.lake, node) : nullptr;
  if (stored != nullptr && (stored->is_view || (stored->last && !may_continue(node, *stored, analysed)))) return;
  if (!project::keeps_rows(node.write.strategy.value)) return;

  const Columns* columns = stored != nullptr ? &stored->columns : nullptr;
  if (options.lake == nullptr && node.write.on_logic_change != OnLogicChange::Rebuild) {
    const auto& recorded = project.recorded.tables;
    auto found = recorded.find(node.name.key());
    if (found == recorded.end() && node.write.renamed_from) found = recorded.find(node.write.renamed_from->value.key());
    if (found != recorded.end()) columns = &found->second;
  }
  analysed.continues = stored != nullptr;
  if (columns != nullptr && !node.write.traits().runs_statements) {
    const bool sees_a_part = stored != nullptr && !stored->source.files.empty() && !node.write.contract;
    const OnSchemaChange policy = node.write.on_schema_change;
    const auto may_widen = [&] {
      return policy == OnSchemaChange::Sync ||
             (policy == OnSchemaChange::Add && is_fed_from_outside(project, id, earlier, analysed));
    };
    const Before before{*columns, stored, sees_a_part};
    Evolution(node, before, may_widen, analysed).run();
  }
}

}  // namespace hw::analysis
