#include "analysis/writes/evolution.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/writes/write_check.hpp"
#include "base/text.hpp"
#include "lake/layout.hpp"

namespace hw::analysis {
namespace {

using project::OnLogicChange;
using project::OnSchemaChange;

const Code kSchemaChange{"HW0115", "the columns differ from the stored table's",
                         "A table that keeps its rows does not change shape unasked. `@on_schema_change add` adds new "
                         "columns and keeps the old ones. `sync` also drops columns, and widens a type where every "
                         "stored value survives. `run --full-refresh` builds the table again from nothing."};

const Code kLayoutChange{"HW0116", "the strategy, key or partitioning changed",
                         "The stored rows were written under other rules, and may break the new ones: two rows for one "
                         "key, or windows cut elsewhere. `run NAME --full-refresh` builds the table again, and "
                         "`@on_logic_change rebuild` does so whenever it is needed."};

const Code kLogicChange{"HW0117", "the query changed, and the table keeps older rows",
                        "Rows that are already stored were computed by an earlier query. `@on_logic_change forward`, "
                        "the default, keeps them. `rebuild` builds the table again, and `fail` stops until you do. "
                        "Comments, layout and aliases are no change."};

const Code kDropsColumn{"HW0118", "the next write drops a stored column",
                        "`@on_schema_change sync` drops a column that the query no longer has, with its values, and a "
                        "renamed column looks just so. To keep them under a new name, first rename the stored column "
                        "with DuckDB: ALTER TABLE ... RENAME COLUMN. A run asks before it drops a column of an scd2 "
                        "table, of an incremental source, or on a protected target."};

Span strategy_span(const project::Node& node) {
  return node.write.strategy.span.file ? node.write.strategy.span : node.span;
}

std::string refresh_help(const project::Node& node) {
  return fmt::format("`headwater run {} --full-refresh` builds it again from nothing", node.name.str());
}

/// False where the table is to be built again.
bool may_continue(const project::Node& node, const lake::WriteRecord& last, NodeAnalysis& analysed) {
  if (last.layout.empty()) return false;
  const std::string layout = project::describe(node.write.strategy.value).layout;
  const bool rebuilds = node.write.on_logic_change == OnLogicChange::Rebuild;
  if (layout != last.layout) {
    if (!rebuilds) {
      analysed.diagnostics.push_back(
          error(kLayoutChange,
                fmt::format("{} holds rows written as `{}`, and is now `{}`", node.name.str(), last.layout,
                            layout.empty() ? std::string(node.write.traits().name) : layout),
                strategy_span(node), refresh_help(node)));
    }
    return false;
  }
  if (last.fingerprint.logic.empty() || last.fingerprint.logic == analysed.logic.hex()) return true;
  if (rebuilds) return false;
  const bool fails = node.write.on_logic_change == OnLogicChange::Fail;
  analysed.diagnostics.push_back((fails ? error : warning)(
      kLogicChange,
      fmt::format("the logic of {} changed, and its stored rows were computed by the old one", node.name.str()),
      strategy_span(node), (fails ? "" : "they are kept; ") + refresh_help(node)));
  return true;
}

/// Works out the table after a write, from the stored columns and those that the model now has.
class Evolution {
 public:
  /// `sees_a_part` where the new columns are those of only some files, which says nothing of the others.
  Evolution(const project::Node& node, const Columns& stored, bool sees_a_part, NodeAnalysis& analysed)
      : node_(node),
        stored_(stored),
        analysed_(analysed),
        policy_(node.write.on_schema_change),
        sees_a_part_(sees_a_part) {}

  void run() {
    for (const auto& column : stored_) keep(column);
    for (const auto& column : analysed_.table_columns) {
      if (find_column(stored_, column.name) == nullptr) add(column);
    }
    if (!differences_.empty()) {
      Diagnostic problem = error(kSchemaChange,
                                 fmt::format("the columns of {} differ from those that are stored: {}",
                                             node_.name.str(), join(differences_, "; ")),
                                 column_span(node_, analysed_.binding.get(), first_), help());
      analysed_.diagnostics.push_back(std::move(problem));
      return;
    }
    analysed_.table_columns = std::move(result_);
  }

 private:
  void differ(const std::string& column, std::string difference, std::optional<OnSchemaChange> cure) {
    if (differences_.empty()) first_ = column;
    differences_.push_back(std::move(difference));
    cure_ = cure && cure_ ? std::max(cure, cure_) : std::nullopt;
  }

  [[nodiscard]] std::string help() const {
    if (!cure_) return refresh_help(node_);
    const bool offers_drop = cure_ == OnSchemaChange::Add && lacks_column_ && !sees_a_part_;
    return fmt::format("add {}{}, or {}",
                       node_.spell_option("on_schema_change", cure_ == OnSchemaChange::Add ? "add" : "sync"),
                       offers_drop ? " to keep the stored values, or `sync` to drop them" : "", refresh_help(node_));
  }

  void add(const Column& column) {
    if (!column.nullable) {
      differ(column.name, fmt::format("`{}` is new and NOT NULL, but stored rows have no value for it", column.name),
             std::nullopt);
    } else if (policy_ == OnSchemaChange::Fail) {
      differ(column.name, fmt::format("`{}` {} is new", column.name, to_string(column.type)), OnSchemaChange::Add);
    }
    result_.push_back(column);
  }

  void miss(const Column& stored) {
    lacks_column_ = true;
    if (policy_ == OnSchemaChange::Fail) {
      differ(stored.name, fmt::format("`{}` is gone", stored.name), OnSchemaChange::Add);
    } else if (policy_ == OnSchemaChange::Add || sees_a_part_) {
      result_.push_back({stored.name, stored.type});
    } else {
      analysed_.diagnostics.push_back(warning(
          kDropsColumn,
          fmt::format("the next write drops `{}` from {}, with its stored values", stored.name, node_.name.str()),
          strategy_span(node_),
          fmt::format("{} keeps them; for a rename, see `headwater explain HW0118`",
                      node_.spell_option("on_schema_change", "add"))));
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

  /// A contract fixes the type. Without one, the stored type stays if the cast rules let the new values into it.
  void retype(const Column& stored, const Column& wanted, Assignment& assignment) {
    const bool is_declared = node_.write.contract && find_column(node_.write.contract->columns, wanted.name) != nullptr;
    const bool becomes_code = is_declared && is_integer(stored.type.id) && wanted.type == Type{TypeId::Varchar};
    const bool widens =
        becomes_code || (weakest_mode(stored.type, wanted.type) == CastMode::Strict &&
                         !(wanted.type.id == TypeId::Decimal && stored.type.id == TypeId::Decimal &&
                           wanted.type.width - wanted.type.scale < stored.type.width - stored.type.scale));
    if (policy_ == OnSchemaChange::Sync && widens) {
      result_.back().type = wanted.type;
      return;
    }
    if (is_declared) {
      return differ(stored.name,
                    fmt::format("`{}` is declared {}, but stored as {}", stored.name, to_string(wanted.type),
                                to_string(stored.type)),
                    widens ? std::optional(OnSchemaChange::Sync) : std::nullopt);
    }
    Diagnostics refusals;
    const Destination table{
        "the stored table " + node_.name.str(), {result_.back()}, node_.write.cast, strategy_span(node_)};
    if (const auto fitted = check_write({node_, {assignment.from}, analysed_.binding.get()}, table, refusals)) {
      assignment = fitted->front();
      assignment.in_place = false;
    }
    for (auto& refusal : refusals) {
      refusal.notes.push_back(widens ? node_.spell_option("on_schema_change", "sync") + " would widen the stored column"
                                     : refresh_help(node_));
    }
    append(analysed_.diagnostics, refusals);
  }

  const project::Node& node_;
  const Columns& stored_;
  NodeAnalysis& analysed_;
  OnSchemaChange policy_;
  bool sees_a_part_;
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
  return project::recorded_traits(layout).keeps_history ||
         (!layout.empty() && std::holds_alternative<project::Source>(node.body));
}

bool drops_stored_column(const NodeAnalysis& analysed) {
  return std::ranges::count(analysed.diagnostics, &kDropsColumn, &Diagnostic::code) > 0;
}

void fit_stored_table(const project::Project& project, NodeId id, const AnalysisOptions& options,
                      NodeAnalysis& analysed) {
  const project::Node& node = project.nodes[id];
  if (id < options.full_refresh.size() && options.full_refresh[id]) return;
  const lake::StoredTable* stored = options.lake != nullptr ? stored_table(*options.lake, node) : nullptr;
  if (stored != nullptr && (stored->is_view || (stored->last && !may_continue(node, *stored->last, analysed)))) return;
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
    Evolution(node, *columns, sees_a_part, analysed).run();
  }
}

}  // namespace hw::analysis
