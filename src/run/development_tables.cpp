#include "run/development_tables.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/outside/open_source.hpp"
#include "base/shell.hpp"
#include "connect/seed.hpp"
#include "run/decide/staleness.hpp"
#include "run/deferral.hpp"

namespace hw::run {
namespace {

const Code kOutdatedTable{
    "HW1203", "a development table is not current",
    "Beside another target, a local table counts only if it was built from the project as it is now, and is not older "
    "than that target's. In place of any other, `query` and `test` read the target's table. Where the target has none, "
    "a deferred run stops until the table is selected too."};

/// Takes the nodes in order, so that a table which was built from an outdated one is outdated too.
class TableJudge {
 public:
  TableJudge(Context& local, const lake::LakeState& theirs, const std::string& target)
      : local_(local), theirs_(theirs), target_(target) {}

  OutdatedTables run() {
    for (const auto& [key, table] : local_.journal.state().tables) {
      if (table.last && !local_.project.find(table.name)) found_[table.name] = {"is built by no model of this project"};
    }
    for (const NodeId id : local_.analysis->order) {
      const lake::StoredTable* table = local_.readable(id);
      if (table == nullptr || !table->last) continue;
      follow_view(local_, id);
      if (auto outdated = judge(id, *table)) found_[table->name] = std::move(*outdated);
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool has_other_definition(NodeId id, const lake::Fingerprint& built) const {
    const project::Node& node = local_.node(id);
    if (built.logic.empty() || !local_.is_sound(id)) return false;
    if (built.logic != local_.analysed(id).logic.hex()) return true;
    if (node.kind() != "seed") return false;
    const SourceFacts file{.loaded = connect::seed_version(local_.project, node)};
    return assess(local_, id, file).fingerprint.inputs != built.inputs;
  }

  [[nodiscard]] bool has_rebuilt(NodeId id, const lake::WriteRecord& write, const lake::InputRecord& input) const {
    if (write.fingerprint.logic.empty() || !local_.is_sound(id) || local_.traits(id).is_view()) return false;
    const InputVersionMap now = input_versions(local_, id);
    const auto before = write.fingerprint.inputs.find(input.table);
    return before != write.fingerprint.inputs.end() && now.contains(input.table) &&
           now.at(input.table) != before->second;
  }

  std::optional<Outdated> judge(NodeId id, const lake::StoredTable& table) {
    const lake::WriteRecord& write = *table.last;
    if (has_other_definition(id, write.fingerprint)) return Outdated{"was built from another version of the project"};
    std::optional<Outdated> behind;
    for (const auto& input : write.inputs) {
      const RelationName name = parse_relation_name(input.table).value();
      if (input.lake == target_) {
        built_on_theirs_.insert(table.name);
        const lake::StoredTable* now = theirs_.find(name);
        if (now != nullptr && now->last && now->last->snapshot > input.snapshot) {
          behind = {fmt::format("was built before `{}` last wrote {}", target_, input.table), false};
        }
        continue;
      }
      if (built_on_theirs_.contains(name)) built_on_theirs_.insert(table.name);
      if (const auto outdated = found_.find(name); outdated != found_.end()) {
        behind = {fmt::format("was built from {}, which is not current", input.table), outdated->second.is_superseded};
        if (behind->is_superseded) return behind;
      }
      const lake::StoredTable* here = local_.journal.state().find(name);
      if (here != nullptr && here->last && here->last->sequence > write.sequence && has_rebuilt(id, write, input)) {
        return Outdated{fmt::format("was built before {} last changed", input.table)};
      }
    }
    const lake::StoredTable* other = theirs_.find(table.name);
    if (built_on_theirs_.contains(table.name) || other == nullptr || !other->last) return behind;
    const lake::Versions& versions = other->last->versions;
    const bool is_same = versions.rows == write.versions.rows && versions.columns == write.versions.columns;
    if (is_same || other->last->written_at <= write.written_at) return behind;
    return Outdated{fmt::format("is older than that of `{}`", target_)};
  }

  Context& local_;
  const lake::LakeState& theirs_;
  const std::string& target_;
  OutdatedTables found_;
  std::set<RelationName> built_on_theirs_;
};

OutdatedTables judge_tables(const project::Project& project, std::shared_ptr<const analysis::Analysis> analysis,
                            const lake::LakeState& local, const lake::LakeState& theirs, const std::string& target) {
  const std::vector<bool> none(project.nodes.size());
  const RunOptions options{.selected = none, .full_refresh = none, .deliver_only = none};
  Context context{project, std::move(analysis), options, {nullptr, local, ""}};
  return TableJudge(context, theirs, target).run();
}

}  // namespace

void know_from(const lake::LakeState& state, const project::Project& project, NodeId id,
               analysis::AnalysisOptions& options) {
  const project::Node& node = project.nodes[id];
  if (const lake::StoredTable* table = state.find(node.name)) {
    options.discovered[id] = node.kind() == "source" ? analysis::source_columns(*table) : table->columns;
  }
}

OutdatedTables outdated_tables(const project::Project& project, const lake::LakeState& local,
                               const lake::LakeState& theirs, const std::string& target) {
  if (local.tables.empty()) return {};
  analysis::AnalysisOptions options{.outside = analysis::Outside::Offline};
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    for (const auto* state : {&local, &theirs}) know_from(*state, project, id, options);
  }
  return judge_tables(project, std::make_shared<const analysis::Analysis>(analysis::analyse(project, options)), local,
                      theirs, target);
}

Diagnostic outdated_table(const RelationName& name, const Outdated& outdated, const std::string& consequence,
                          const std::string& target) {
  return warning(kOutdatedTable, fmt::format("{} here {}{}", name.str(), outdated.why, consequence), {},
                 fmt::format("to build it afresh, select it and what it reads here in a `headwater run --defer {}`",
                             shell_word(target)));
}

Diagnostics check_local_inputs(const Context& context, const lake::LakeState& local) {
  std::set<NodeId> read_here;
  const auto note_reads = [&](NodeId reader, const std::vector<NodeId>& reads) {
    for (const NodeId id : reads) {
      if (context.options.selected[reader] && !context.options.selected[id] && !context.is_deferred(id))
        read_here.insert(id);
    }
  };
  for (NodeId id = 0; id < context.project.nodes.size(); ++id) note_reads(id, context.analysed(id).inputs);
  for (const auto& test : context.analysis->tests) note_reads(test.node, test.reads);
  if (read_here.empty()) return {};
  const Deferral& deferral = *context.deferral;
  const auto outdated = judge_tables(context.project, context.analysis, local, deferral.state(), deferral.target());
  Diagnostics diagnostics;
  for (const NodeId id : read_here) {
    const auto found = outdated.find(context.node(id).name);
    if (found == outdated.end()) continue;
    Diagnostic& diagnostic = diagnostics.emplace_back(outdated_table(
        found->first, found->second, fmt::format(", and `{}` lacks it", deferral.target()), deferral.target()));
    diagnostic.help = fmt::format("add {} to this run's selection", shell_word(found->first.str()));
    if (found->second.is_superseded) diagnostic.severity = Severity::Error;
  }
  return diagnostics;
}

}  // namespace hw::run
