#include "lsp/rename_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace hw::lsp {
namespace {

const Code kUnsafeRename{"HW1804", "a rename is not safe",
                         "A rename is made only where the project binds afterwards as it did before. That cannot be "
                         "known of a script, a PIVOT with no IN list or a model with errors, nor of whoever reads a "
                         "sink. Nothing was changed."};

/// Writes out what a binding proves, under the names that `intent` gives.
class Signature {
 public:
  Signature(const View& view, const Intent& intent) : view_(view), intent_(intent) {}

  [[nodiscard]] std::string column(std::optional<NodeId> node, const std::string& name) const {
    const bool is_renamed = node && intent_.carriers.contains(*node) && iequals(name, intent_.old_column);
    return lower(is_renamed ? intent_.new_column : name);
  }

  [[nodiscard]] std::string of(const analysis::Binding& binding, std::optional<NodeId> node) const {
    std::string text = inputs(binding.facts.influences);
    for (std::size_t i = 0; i < binding.columns.size(); ++i) {
      text += fmt::format("\n{} {} {}", node ? column(node, binding.columns[i].name) : "",
                          to_string(binding.columns[i].type), inputs(inputs_of(binding.facts.columns[i].origin)));
    }
    return text;
  }

 private:
  [[nodiscard]] std::string inputs(const std::vector<lineage::Input>& list) const {
    std::vector<std::string> lines;
    for (const lineage::Input& input : list) {
      const auto node = view_.node_named(input.relation);
      std::string relation = input.relation;
      if (node && node == intent_.table) {
        const bool is_view = !iequals(relation, view_.project.nodes[*node].name.str());
        relation = (is_view ? analysis::current_view_name(intent_.new_table) : intent_.new_table).str();
      }
      lines.push_back(
          fmt::format("{} {} {} {}", lower(relation), column(node, input.column), input.field, to_string(input.kind)));
    }
    std::ranges::sort(lines);
    return join(lines, ",");
  }

  const View& view_;
  const Intent& intent_;
};

live::Workspace::Changes changes_of(const Renaming& renaming) {
  live::Workspace::Changes changes;
  for (const auto& [path, file] : renaming.files) {
    Edits edits;
    for (const auto& entry : file.edits) edits.push_back(entry.second);
    changes[path] = MappedText(file.source).edited(std::move(edits)).text();
  }
  if (renaming.move) changes[renaming.move->second] = std::exchange(changes[renaming.move->first], std::nullopt);
  return changes;
}

void check_errors(const Diagnostics& before, const Diagnostics& after, const Renaming& renaming) {
  std::map<std::pair<const Code*, std::string>, int> known;
  const auto key = [&](const Diagnostic& diagnostic) {
    const std::string path = diagnostic.span.file ? diagnostic.span.file->path : "";
    return std::pair(diagnostic.code, renaming.move && path == renaming.move->second ? renaming.move->first : path);
  };
  for (const Diagnostic& diagnostic : before) known[key(diagnostic)] += diagnostic.severity == Severity::Error ? 1 : 0;
  for (const Diagnostic& diagnostic : after) {
    if (diagnostic.severity != Severity::Error || known[key(diagnostic)]-- > 0) continue;
    refuse_rename(fmt::format("it would cause an error at {}: {}", diagnostic.span.str(), diagnostic.message));
  }
}

/// Of a node, or of a view that it reads through. The names that a query reads are a part of its logic.
bool changes_logic(const View& view, NodeId id, const std::function<const analysis::NodeAnalysis&(NodeId)>& after) {
  std::set<NodeId> seen{id};
  for (std::vector pending{id}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    if (view.analysis.nodes[next].logic != after(next).logic) return true;
    for (const NodeId input : view.analysis.nodes[next].inputs) {
      if (view.project.nodes[input].write.traits().is_view() && seen.insert(input).second) pending.push_back(input);
    }
  }
  return false;
}

/// The project as a proposal would leave it.
class Imagined {
 public:
  Imagined(const View& now, const Proposal& proposal)
      : now_(now), intent_(proposal.intent), state_(now.workspace.imagine(changes_of(proposal.renaming))) {}

  [[nodiscard]] const live::Checked& checked() const { return state_.second; }
  [[nodiscard]] const analysis::NodeAnalysis& node(NodeId id) const { return checked().analysis.nodes[new_id(id)]; }

  /// What each name in a model refers to, by places and not by names.
  [[nodiscard]] std::string references(NodeId id) const {
    const ScriptPtr script =
        View{now_.workspace, state_.first, checked().analysis, now_.positions}.script_of(new_id(id));
    const auto unless_renamed = [&](const std::string& relation) {
      return intent_.table && iequals(relation, intent_.new_table.str()) ? "" : relation;
    };
    std::string text;
    for (const names::Mention& mention : script ? script->mentions : std::vector<names::Mention>()) {
      text += fmt::format("{} {} {} {} {} {} {}\n", static_cast<int>(mention.kind), mention.at.first,
                          mention.definition, mention.column.alias.value_or(0), mention.column.item.first,
                          unless_renamed(mention.relation), unless_renamed(mention.column.relation));
    }
    return text;
  }

 private:
  [[nodiscard]] NodeId new_id(NodeId id) const {
    const RelationName& name = now_.project.nodes[id].name;
    const auto other = state_.first.find(id == intent_.table ? intent_.new_table : name);
    if (!other) refuse_rename(name.str() + " would not get that name");
    return *other;
  }

  const View& now_;
  const Intent& intent_;
  std::pair<project::Project, live::Checked> state_;
};

}  // namespace

void refuse_rename(const std::string& why, const std::string& help) {
  throw Failure(kUnsafeRename, "nothing was renamed, because " + why, {}, help);
}

void check_renaming(const View& view, const Proposal& proposal, const Proposal& control) {
  const auto& [renaming, intent] = proposal;
  const Imagined renamed(view, proposal);
  const live::Checked& checked = renamed.checked();
  check_errors(view.workspace.diagnostics(), checked.diagnostics(), renaming);
  const Imagined uncaptured(view, control);
  const Intent nothing;
  const Signature expected(view, intent);
  const Signature found(view, nothing);
  const auto after = [&](NodeId id) -> const analysis::NodeAnalysis& { return renamed.node(id); };
  for (NodeId id = 0; id < view.project.nodes.size(); ++id) {
    const project::Node& node = view.project.nodes[id];
    const bool rebuilds =
        project::keeps_rows(node.write.strategy.value) && node.write.on_logic_change == project::OnLogicChange::Rebuild;
    if (rebuilds && !after(id).continues && changes_logic(view, id, after)) {
      refuse_rename(node.name.str() + " would take it for a change of logic, and discard its rows",
                    "take out its `@on_logic_change rebuild` until the rename has been run");
    }
    const auto& old = view.analysis.nodes[id].binding;
    const auto& binding = after(id).binding;
    if (!old || node.kind() != "model" || (old == binding && !intent.carriers.contains(id))) continue;
    if (!binding || expected.of(*old, id) != found.of(*binding, id))
      refuse_rename(fmt::format("it would change the columns of {}, or what they are computed from", node.name.str()));
    if (renamed.references(id) != uncaptured.references(id))
      refuse_rename(fmt::format("in {} the new name already stands for something else", node.name.str()));
  }
  std::multiset<std::string> tests;
  for (const analysis::Test& test : checked.analysis.tests) {
    if (test.binding) tests.insert(found.of(*test.binding, std::nullopt));
  }
  for (const analysis::Test& test : view.analysis.tests) {
    if (test.binding && tests.extract(expected.of(*test.binding, std::nullopt)).empty())
      refuse_rename(fmt::format("it would change what the test {} checks", test.name));
  }
}

}  // namespace hw::lsp
