#include "run/erase/erase.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/analyser.hpp"
#include "analysis/ordering.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "lake/deliveries.hpp"
#include "lake/erasures.hpp"
#include "lake/files/folder.hpp"
#include "lake/snapshot_log.hpp"
#include "lake/state_cache.hpp"
#include "project/work_files.hpp"
#include "run/decide/staleness.hpp"
#include "run/decide/window_plan.hpp"
#include "run/erase/derived_rows.hpp"
#include "run/write/admission.hpp"

namespace hw::run {
namespace {

using duck::Sql;
using duck::sql;

const Code kCannotErase{
    "HW1311", "the lake is not ready for `erase`",
    "`erase` follows the rows through the project's queries, so each must be the one that its table was built with. It "
    "expires every earlier snapshot, so no delivery may be owed from one. Nothing was erased."};

/// How the rows leave a table.
enum class Way { ByValue, Recomputed, ByDifference, Unknown };

const lake::StoredTable& table_to_erase(const lake::LakeState& state, const RelationName& name) {
  if (const auto* table = state.find(name); table != nullptr && table->last) return *table;
  std::vector<std::string> names;
  names.reserve(state.tables.size());
  for (const auto& [key, table] : state.tables) names.push_back(table.name.str());
  throw Failure(kCannotErase, fmt::format("Headwater has built no table {}", name.str()), {},
                did_you_mean(name.str(), names, "write SCHEMA.TABLE.COLUMN"));
}

/// Against the stored tables, and with no connection: a source that is down must not hold an erasure up.
analysis::Analysis analyse_as_stored(const project::Project& project, const lake::LakeState& state) {
  analysis::AnalysisOptions options{.lake = &state, .outside = analysis::Outside::Offline};
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    if (const auto* stored = state.find(project.nodes[id].name)) options.discovered[id] = stored->columns;
  }
  analysis::Analysis analysis = analysis::analyse(project, options);
  if (analysis.has_project_errors)
    throw Failure(*std::ranges::find(analysis.diagnostics, Severity::Error, &Diagnostic::severity));
  return analysis;
}

class Eraser {
 public:
  Eraser(Context& context, lake::Lake& lake, lake::Erasure erasure)
      : context_(context), lake_(lake), erasure_(std::move(erasure)), root_(context.project.find(erasure_.table)) {}

  /// Leaves the transaction open.
  ErasePlan prepare() {
    const lake::Deliveries deliveries = lake::read_deliveries(lake_);
    if (!deliveries.owed.empty()) {
      const lake::Delivery& owed = deliveries.owed.front();
      throw Failure(kCannotErase,
                    fmt::format("{} still owes {} {} a delivery", owed.table.str(), owed.connection, owed.entity), {},
                    "send it with `headwater run`, or see `headwater deliveries`");
    }
    choose_ways();
    plan_.snapshots = std::ssize(lake::read_snapshot_log(lake_).all);
    list_other_readers();
    context_.journal.begin();
    settle_inputs_of_differences();
    std::map<NodeId, lake::StagedRows> before;
    for (const auto& [id, way] : ways_) {
      use_timezone_of(id);
      if (way == Way::ByDifference) before.emplace(id, stage_query(context_, id, lake_.connection()));
    }
    use_timezone_of(root_);
    rewrite(erasure_.table, Way::ByValue, root_, nullptr);
    for (const auto& [id, way] : ways_) {
      use_timezone_of(id);
      rewrite(context_.node(id).name, way, id, way == Way::ByDifference ? &before.at(id) : nullptr);
    }
    // The snapshots that show that another program changed a table are about to go.
    for (const auto& [key, table] : context_.journal.state().tables) {
      if (table.last && table.changed_outside) record(table.name, std::nullopt, false);
    }
    keep_append_sinks_in_step(deliveries);
    lake::record_erasure(lake_, erasure_, context_.journal.run_id());
    lake::blank_recorded_errors(lake_);
    list_outside(deliveries);
    return plan_;
  }

 private:
  void out_of_reach(std::string kind, std::string name, std::string advice) {
    plan_.out_of_reach.push_back({std::move(kind), std::move(name), std::move(advice)});
  }

  void use_timezone_of(std::optional<NodeId> id) {
    const auto* windowed = id ? context_.strategy_as<project::strategy::Windowed>(*id) : nullptr;
    const std::string& zone = windowed != nullptr ? windowed->timezone : context_.project.settings.timezone;
    lake_.connection().execute(sql("SET SESSION TimeZone = {}", duck::Literal{zone}));
  }

  /// The columns of a model that are proven to be copies of the erased one.
  [[nodiscard]] project::Names copied_columns(NodeId id) const {
    const auto& binding = context_.analysed(id).binding;
    project::Names names;
    if (!binding || !is_plain_query(id)) return names;
    const auto is_copy = [&](const lineage::Input& input) {
      const auto name = parse_relation_name(input.relation);
      const auto builder = name ? analysis::find_builder(context_.project, *name) : std::nullopt;
      const auto copies = builder ? copies_.find(*builder) : copies_.end();
      return input.kind == lineage::EdgeKind::Identity && input.field.empty() && input.into.empty() &&
             copies != copies_.end() && contains_name(copies->second, input.column);
    };
    for (std::size_t i = 0; i < binding->columns.size(); ++i) {
      const auto* derived = std::get_if<lineage::Derived>(&binding->facts.columns.at(i).origin);
      if (derived != nullptr && std::ranges::all_of(derived->inputs, is_copy))
        names.push_back(binding->columns[i].name);
    }
    return names;
  }

  [[nodiscard]] bool is_plain_query(NodeId id) const {
    return std::holds_alternative<project::SqlModel>(context_.node(id).body) && !context_.traits(id).is_scripted() &&
           !context_.analysed(id).depends_on_data;
  }

  void refuse_if_changed(NodeId id, const lake::StoredTable& stored) const {
    const analysis::NodeAnalysis& analysed = context_.analysed(id);
    const std::string& logic = stored.last->fingerprint.logic;
    if (analysed.binding && !analysed.has_errors && (logic.empty() || logic == analysed.logic.hex()) &&
        same_shape(stored.columns, analysed.table_columns)) {
      return;
    }
    const project::Node& node = context_.node(id);
    throw Failure(
        kCannotErase, fmt::format("{} has changed since its table was built", node.name.str()), node.span,
        fmt::format("use the project and the variables that built it, or first `headwater run {}`", node.name.str()));
  }

  /// A stale window lacks the rows that its query gives, so they could not be taken out of it.
  void refuse_if_stale(NodeId id) const {
    const auto* windowed = context_.strategy_as<project::strategy::Windowed>(id);
    const lake::WindowCheck* check = windowed != nullptr ? last_check(context_, id) : nullptr;
    const project::Node& node = context_.node(id);
    const auto records = context_.journal.state().windows.find(node.name.key());
    if (check == nullptr || records == context_.journal.state().windows.end()) return;
    for (const lake::LateWindow& late : check->late) {
      const auto repairs = [&](const lake::WindowRecord& record) {
        return !record.error && record.sequence > late.sequence && overlap(record.window, late.window);
      };
      if (late.cause != lake::LateWindow::Cause::Changed || std::ranges::any_of(records->second, repairs)) continue;
      throw Failure(kCannotErase, fmt::format("{} has stale windows", node.name.str()), node.span,
                    fmt::format("first `headwater restate {}`", node.name.str()));
    }
  }

  Way way_of(NodeId id, const lake::StoredTable& stored) {
    const std::string name = stored.name.str();
    const bool keeps_rows = project::keeps_rows(context_.strategy(id));
    const auto& inputs = context_.analysed(id).inputs;
    const auto is_unbuilt = [&](NodeId input) { return context_.readable(input) == nullptr; };
    if (!is_plain_query(id) || std::ranges::any_of(inputs, is_unbuilt)) {
      out_of_reach(
          "model", name,
          keeps_rows
              ? fmt::format("its rows cannot be traced: erase from it by a column of its own, or rebuild it with "
                            "`headwater run {}+ --full-refresh` and erase again",
                            name)
              : "its rows cannot be traced: the next run rebuilds it and what reads it, and then erase again");
      return Way::Unknown;
    }
    refuse_if_changed(id, stored);
    if (!keeps_rows) return Way::Recomputed;
    refuse_if_stale(id);
    if (copies_[id].empty()) {
      out_of_reach(
          "model", name,
          fmt::format("it has no copy of `{}`, so it keeps what it took from versions of the rows that its inputs no "
                      "longer have",
                      erasure_.column.name));
    }
    return Way::ByDifference;
  }

  void choose_ways() {
    if (!root_) return;
    copies_[*root_] = {erasure_.column.name};
    for (const NodeId id : context_.analysis->order) {
      if (std::ranges::none_of(context_.analysed(id).inputs, [&](NodeId input) { return copies_.contains(input); }))
        continue;
      copies_[id] = copied_columns(id);
      const lake::StoredTable* stored = context_.readable(id);
      if (stored != nullptr && !stored->is_view && stored->last) ways_.emplace_back(id, way_of(id, *stored));
    }
  }

  /// Computing a table again must change it by the erasure alone, since a table that keeps its rows takes whatever its
  /// inputs lose for erased.
  void settle_inputs_of_differences() {
    const analysis::Edges inputs = input_edges(*context_.analysis);
    std::vector<bool> keepers(inputs.size());
    for (const auto& [id, way] : ways_) keepers[id] = way == Way::ByDifference;
    const std::vector<bool> matters = analysis::reachable(inputs, keepers);
    for (const NodeId id : context_.analysis->order) follow_view(context_, id);
    bool has_drifted = false;
    for (const auto& [id, way] : ways_) {
      if (way != Way::Recomputed || !matters[id]) continue;
      refuse_if_behind(id);
      has_drifted = has_drifted || context_.analysed(id).binding->facts.volatile_rows;
      if (!has_drifted) continue;
      use_timezone_of(id);
      lake::StagedRows rows = stage_query(context_, id, lake_.connection());
      lake::rewrite_table(lake_, *context_.readable(id), admitted(context_, id, sql("FROM {}", rows.table())));
      rows.drop();
    }
  }

  void refuse_if_behind(NodeId id) const {
    const project::Node& node = context_.node(id);
    const auto& built = context_.readable(id)->last->fingerprint.inputs;
    for (const auto& [input, version] : input_versions(context_, id)) {
      if (const auto was = built.find(input); was != built.end() && was->second == version) continue;
      throw Failure(kCannotErase, fmt::format("{} is behind {}", node.name.str(), input), node.span,
                    fmt::format("first `headwater run {}`", node.name.str()));
    }
  }

  /// Tables that were built from these by a model that has gone, or that reads them no more.
  void list_other_readers() {
    std::set<std::string> reached{erasure_.table.key()};
    for (const auto& [id, columns] : copies_) reached.insert(context_.node(id).name.key());
    const auto all = lake::read_all_writes(lake_);
    const auto is_reached = [&](const lake::InputRecord& input) { return reached.contains(lower(input.table)); };
    const auto read_one = [&](const lake::WriteRecord& write) { return std::ranges::any_of(write.inputs, is_reached); };
    for (std::size_t known = 0; known != reached.size();) {
      known = reached.size();
      for (const auto& [key, writes] : all) {
        if (reached.contains(key) || std::ranges::none_of(lake::writes_in_effect(writes), read_one)) continue;
        reached.insert(key);
        if (project::recorded_traits(writes.back().strategy).is_view()) continue;
        out_of_reach("table", writes.back().name.str(),
                     "the query that built it from these rows has gone: erase from it by a column of its own");
      }
    }
  }

  /// Its versions stay, since what reads it is brought in step too. An `append` would otherwise add its rows again.
  void record(const RelationName& name, std::optional<std::int64_t> rows, bool is_stale) {
    lake::WriteRecord write = context_.journal.draft(name, "erase", context_.time);
    write.rows_written = 0;
    write.rows_total = rows;
    if (is_stale) write.fingerprint.options.clear();
    context_.journal.add(write);
  }

  /// Even where no row goes: a file may hold rows that were deleted earlier, and columns that were dropped.
  void rewrite(const RelationName& name, Way way, std::optional<NodeId> id, lake::StagedRows* before) {
    duck::Connection& connection = lake_.connection();
    const lake::StoredTable& stored = *context_.journal.state().find(name);
    const Sql all = sql("FROM {}", lake_.table(name));
    ErasedTable done{.name = stored.name, .rows_before = connection.integer(sql("SELECT count(*) {}", all))};
    lake::StagedRows rows =
        way == Way::Recomputed ? stage_query(context_, *id, connection) : lake::StagedRows(connection, all);
    if (before != nullptr) {
      apply_difference(context_, *id, connection, rows.table(), before->table());
      before->drop();
    }
    const project::Names copies = id ? copies_[*id] : project::Names{erasure_.column.name};
    for (const auto& copy : copies) {
      if (const Column* column = find_column(stored.columns, copy))
        connection.execute(sql("DELETE FROM {} WHERE {}", rows.table(), lake::is_erased(erasure_, *column)));
    }
    // Computing a table again must not bring back what was erased from it before.
    const Sql kept = sql("FROM {}", rows.table());
    lake::rewrite_table(lake_, stored,
                        way == Way::Recomputed || way == Way::ByDifference ? admitted(context_, *id, kept) : kept);
    rows.drop();
    done.rows_after = connection.integer(sql("SELECT count(*) {}", all));
    done.how = way == Way::ByValue ? "by value" : way == Way::Recomputed ? "computed again" : "by lineage";
    record(name, done.rows_after, way == Way::Unknown && !project::keeps_rows(context_.strategy(*id)));
    if (way != Way::Unknown) plan_.tables.push_back(std::move(done));
  }

  /// An append has nothing to send for an erasure, and the snapshot that it was last sent is about to go.
  void keep_append_sinks_in_step(const lake::Deliveries& deliveries) {
    for (auto [sink, next] : deliveries.latest) {
      const lake::StoredTable* was = context_.journal.committed(next.table);
      const lake::StoredTable* now = context_.journal.state().find(next.table);
      if (next.mode != project::SinkMode::Append || was == now || was == nullptr || !was->last ||
          was->last->sequence != next.write_sequence) {
        continue;
      }
      next.key = lake::new_delivery_key(lake_.id(), sink, next.key, lake::system_time());
      next.bases.clear();
      next.has_gap = false;
      next.write_sequence = now->last->sequence;
      next.run_id = context_.journal.run_id();
      lake::record_owed(lake_, next);
      lake::record_delivered(lake_, next, next.run_id, 0);
    }
  }

  void list_origins(NodeId id) {
    const project::Node& node = context_.node(id);
    const char* loads = context_.traits(id).runs_statements ? "its statements may write the rows again"
                                                            : "later loads leave the rows out";
    if (node.kind() != "model")
      out_of_reach("source", node.name.str(),
                   fmt::format("remove the rows from the {} itself; {}", node.kind(), loads));
    for (const NodeId input : context_.analysed(id).inputs) {
      out_of_reach("input", context_.node(input).name.str(),
                   fmt::format("{} is computed from it, so erase there too; {}", node.name.str(), loads));
    }
  }

  void list_outside(const lake::Deliveries& deliveries) {
    if (root_) list_origins(*root_);
    for (const auto& [sink, latest] : deliveries.latest) {
      const auto id = context_.project.find(latest.table);
      if (latest.table != erasure_.table && !(id && copies_.contains(*id))) continue;
      out_of_reach("sink", latest.connection + " " + latest.entity,
                   latest.mode == project::SinkMode::Replace ? "the next run replaces it" : "remove the rows there");
    }
    const project::Settings& settings = context_.project.settings;
    for (const auto& target : settings.target_names) {
      if (target != settings.target.name) out_of_reach("target", target, "it has a lake of its own: erase there too");
    }
    if (!settings.target.name.empty() && fs::exists(context_.project.root / "lake/catalog.sqlite"))
      out_of_reach("target", "the default lake", "it may have copies from `--defer`: erase there too");
    out_of_reach("backup", "every backup from before now", "delete them, or erase again after restoring one");
    if (lake_.has_postgres_catalog())
      out_of_reach("catalog", "PostgreSQL's log and replicas",
                   "they hold the columns' least and greatest values until recycled");
    if (lake::is_url(lake_.data_path()))
      out_of_reach("file", "earlier versions of the objects", "expire them, if the bucket keeps versions");
  }

  Context& context_;
  lake::Lake& lake_;
  lake::Erasure erasure_;
  std::optional<NodeId> root_;  ///< nothing for a table that no model builds any more
  /// For the table and each node downstream of it, the columns that are copies of the erased one.
  std::map<NodeId, project::Names> copies_;
  std::vector<std::pair<NodeId, Way>> ways_;  ///< of the stored tables downstream, each after its inputs
  ErasePlan plan_;
};

/// The results of past runs quote failing rows, and a killed run leaves what it had staged.
void clear_work_files(const project::Project& project) {
  const fs::path work = project.work_directory();
  const std::string target = project::target_file_name(project.settings.target.name);
  for (const auto& path : {work / "run_results.json", work / "retry" / (target + ".json"), work / "sources",
                           work / "runs" / target, work / "staging" / target, lake::state_cache_file(project)})
    fs::remove_all(path);
}

}  // namespace

ErasePlan erase_rows(const project::Project& project, const EraseRequest& request,
                     const std::function<bool(const ErasePlan&)>& approve) {
  auto lake = lake::Lake::open(project, request.access);
  ErasePlan plan;
  {
    lake::LakeState state = lake::read_state(*lake);
    lake::Erasure erasure =
        lake::make_erasure(*lake, table_to_erase(state, request.table), request.column, request.values);
    const auto analysis = std::make_shared<const analysis::Analysis>(analyse_as_stored(project, state));
    const std::vector<bool> none(project.nodes.size());
    const RunOptions options{none, none, none};
    Context context{project, analysis, options, lake::Journal(lake.get(), std::move(state), lake::new_run_id())};
    plan = Eraser(context, *lake, std::move(erasure)).prepare();
    if (!approve(plan)) return plan;
    context.journal.commit("Erase rows of " + request.table.str());
  }
  clear_work_files(project);
  const std::string data = lake->data_path();
  plan.purged = lake::purge_history(std::move(lake), project);
  for (const auto& file : plan.purged->unproven_files)
    plan.out_of_reach.push_back(
        {"file", data + file, "this lake cannot prove it to be its own: delete it if no other needs it"});
  return plan;
}

void allow_rows(const project::Project& project, const EraseRequest& request) {
  const auto lake = lake::Lake::open(project, request.access);
  lake::Journal journal(lake.get(), lake::read_state(*lake), lake::new_run_id());
  const lake::StoredTable& table = table_to_erase(journal.state(), request.table);
  journal.begin();
  lake::record_erasure(*lake, lake::make_erasure(*lake, table, request.column, request.values), journal.run_id(), true);
  journal.commit("Allow erased rows in " + request.table.str());
}

}  // namespace hw::run
