#include "run/decide/staleness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/compile/logic.hpp"
#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"
#include "run/deferral.hpp"

namespace hw::run {
namespace {

constexpr const char* kOwnData = "(data)";
constexpr const char* kFiles = "(files)";
constexpr const char* kUnsure = "(unsure)";

/// The versions of a view as it is stored, where the project's SQL cannot speak for it: those of its last write, unless
/// a table under it has been written since.
lake::Versions stored_view_versions(const lake::LakeState& state, const lake::StoredTable& view) {
  std::map<std::string, std::int64_t> written_since;
  std::set<const lake::StoredTable*> seen;
  for (std::vector<const lake::StoredTable*> pending{&view}; !pending.empty();) {
    const lake::StoredTable* table = pending.back();
    pending.pop_back();
    if (table == nullptr || !table->last || table->changed_outside) return {random_id()};
    if (!seen.insert(table).second) continue;
    if (table->last->sequence > view.last->sequence) written_since[table->name.key()] = table->last->sequence;
    if (!table->is_view) continue;
    const auto& inputs = table->last->fingerprint.inputs;
    if (inputs.contains(kUnsure) || inputs.contains(kFiles)) return {random_id()};
    for (const auto& input : table->last->inputs)
      pending.push_back(state.find(parse_relation_name(input.table).value()));
  }
  if (written_since.empty()) return view.last->versions;
  Hasher hasher;
  hasher.add(view.last->commit_id);
  for (const auto& [name, sequence] : written_since) hasher.add(name).add(sequence);
  return {hasher.finish().hex()};
}

/// The versions of the tables that a query reads.
class InputVersions {
 public:
  InputVersions(const Context& context, const std::vector<NodeId>& inputs) {
    for (const NodeId id : inputs) {
      const RelationName& name = context.node(id).name;
      const lake::StoredTable* stored = context.readable(id);
      Entry entry{name.str()};
      if (const auto view = context.view_versions.find(id); view != context.view_versions.end()) {
        entry.versions = &view->second;
      } else if (stored != nullptr && stored->last) {
        entry.versions = &stored->last->versions;
        if (stored->changed_outside) entry.salt = std::to_string(*stored->changed_outside);
      }
      if (entry.versions == nullptr) entry.salt = random_id();
      by_name_[entry.name] = entry;
      if (context.traits(id).keeps_history) by_name_[analysis::current_view_name(name).str()] = entry;
    }
  }

  /// For each table, one version for its rows and those of its columns that are among `read`.
  [[nodiscard]] std::map<std::string, std::string> of(const std::vector<const lineage::Input*>& read) const {
    std::map<std::string, std::set<std::string>> columns;
    for (const auto& [name, entry] : by_name_) columns[entry.name];
    for (const auto* input : read) {
      if (const auto entry = by_name_.find(input->relation); entry != by_name_.end())
        columns[entry->second.name].insert(lower(input->column));
    }
    std::map<std::string, std::string> versions;
    for (const auto& [name, names] : columns) {
      Hasher hasher = rows_hasher(by_name_.at(name));
      for (const auto& column : names) hasher.add(column).add(column_version(by_name_.at(name), column));
      versions[name] = hasher.finish().hex();
    }
    return versions;
  }

  void add_columns(Hasher& hasher, const std::vector<lineage::Input>& inputs) const {
    for (const auto& input : inputs) {
      const auto entry = by_name_.find(input.relation);
      if (entry != by_name_.end()) hasher.add(column_version(entry->second, lower(input.column)));
    }
  }

  void add_everything(Hasher& hasher) const {
    for (const auto& [name, entry] : by_name_) {
      hasher.add(rows_hasher(entry).finish());
      if (entry.versions == nullptr) continue;
      for (const auto& [column, version] : entry.versions->columns) hasher.add(column).add(version);
    }
  }

 private:
  struct Entry {
    std::string name;
    const lake::Versions* versions = nullptr;
    std::string salt;
  };

  static Hasher rows_hasher(const Entry& entry) {
    return Hasher().add(entry.salt).add(entry.versions != nullptr ? entry.versions->rows : "");
  }

  /// A table whose columns change only together has no version for each.
  static std::string_view column_version(const Entry& entry, const std::string& column) {
    if (entry.versions == nullptr) return "";
    const auto found = entry.versions->columns.find(column);
    return found == entry.versions->columns.end() ? "" : std::string_view(found->second);
  }

  std::map<std::string, Entry> by_name_;
};

void point_at(const std::vector<lineage::Input>& inputs, std::vector<const lineage::Input*>& read) {
  for (const auto& input : inputs) read.push_back(&input);
}

std::string options_of(const Context& context, NodeId id) {
  const project::Node& node = context.node(id);
  Hasher hasher;
  hasher.add(project::to_string(context.strategy(id)))
      .add(context.project.settings.timezone)
      .add(node.engine ? node.engine->value : "");
  for (const auto& [from, to, mode, in_place, stored] : context.analysed(id).assignments) {
    hasher.add(to.name)
        .add(to_string(from.type))
        .add(to_string(to.type))
        .add(to.nullable ? 1U : 0U)
        .add(to_string(mode));
  }
  for (const auto& column : context.analysed(id).table_columns) hasher.add(column.name);
  if (const auto& keep = node.write.keep) hasher.add(format_duration(keep->value.age)).add(lower(keep->value.column));
  // A view keeps its text, parts that change no result included, and breaks if they stop binding.
  if (context.traits(id).is_view()) {
    hasher.add(analysis::token_hash(context.analysis->compiler->compile(node)));
    if (context.deferral != nullptr) hasher.add(random_id());
  }
  return hasher.finish().hex();
}

std::optional<std::string> doubt_about(const Context& context, NodeId id) {
  const lineage::QueryFacts& facts = context.analysed(id).binding->facts;
  if (context.traits(id).runs_statements) return "it runs statements of its own";
  if (context.traits(id).applies_rows) return "each run brings its query's rows into the table";
  if (context.rendered(id).statements.has_hooks()) return "it has hooks";
  if (const auto* script = std::get_if<project::ScriptModel>(&context.node(id).body)) {
    return script->pure_code ? std::nullopt : std::optional(fmt::format("it runs {} code", script->language->name));
  }
  if (!analysis::is_fully_resolved(facts)) return "its lineage is opaque";
  if (analysis::is_volatile(facts)) return "it uses a volatile function, such as now() or random()";
  return std::nullopt;
}

std::vector<std::string> differences(const lake::Fingerprint& before, const lake::Fingerprint& now) {
  std::vector<std::string> reasons;
  if (before.logic.empty()) return {"it was imported, or written by another version of Headwater"};
  if (before.logic != now.logic) return {"its logic changed"};
  for (const auto& [name, version] : now.inputs) {
    const auto old = before.inputs.find(name);
    if (old != before.inputs.end() && old->second == version) continue;
    if (name == kOwnData || name == kFiles) {
      reasons.emplace_back(name == kOwnData ? "its data changed" : "a file that it reads changed");
    } else {
      reasons.push_back(fmt::format("what it reads from {} changed", name));
    }
  }
  if (before.options != now.options) reasons.emplace_back("its columns or options changed");
  return reasons;
}

/// Whether it was last written by a version whose fingerprints do not compare with this one's.
bool is_incomparable(const lake::StoredTable* table) {
  return table != nullptr && table->last && table->last->fingerprint.logic.empty();
}

/// Whether any of these, or of what they are computed from, is still to be rebuilt after an upgrade.
bool awaits_upgrade(const Context& context, std::vector<NodeId> pending) {
  for (std::set<NodeId> seen; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second || project::keeps_rows(context.strategy(id))) continue;
    if (is_incomparable(context.readable(id))) return true;
    pending.insert(pending.end(), context.analysed(id).inputs.begin(), context.analysed(id).inputs.end());
  }
  return false;
}

std::vector<std::string> reasons_for(const Context& context, NodeId id, const Assessment& assessment) {
  const project::Node& node = context.node(id);
  const lake::StoredTable* stored = analysis::stored_table(context.journal.state(), node);
  if (stored == nullptr) return {"it has not been built"};
  if (context.options.full_refresh[id]) return {"--full-refresh was given"};
  if (!stored->last || stored->changed_outside) return {"it was changed outside Headwater"};
  if (stored->name != node.name) return {"it was renamed from " + stored->name.str()};
  if (project::keeps_rows(context.strategy(id)) && context.continued(id) == nullptr)
    return {"its logic or strategy changed, so it starts again"};
  // A view's stored text is all that a write could change.
  if (assessment.doubt && (!stored->is_view || context.rendered(id).statements.has_hooks())) return {*assessment.doubt};
  auto reasons = differences(stored->last->fingerprint, assessment.fingerprint);
  if (reasons.empty() && context.options.force) reasons.emplace_back("--force was given");
  return reasons;
}

}  // namespace

InputVersionMap input_versions(const Context& context, NodeId id) {
  const analysis::NodeAnalysis& analysed = context.analysed(id);
  std::vector<const lineage::Input*> read;
  point_at(analysed.binding->facts.influences, read);
  for (const auto& column : analysed.binding->facts.columns) point_at(lineage::inputs_of(column.origin), read);
  std::vector<lineage::Input> given;  // a script may use any column
  const auto* script = std::get_if<project::ScriptModel>(&context.node(id).body);
  if (script != nullptr && (script->pure_code || !script->language->has_narrow_fingerprints)) {
    for (const NodeId input : analysed.inputs) {
      const lake::StoredTable* stored = context.readable(input);
      for (const auto& column : stored != nullptr ? stored->columns : context.analysed(input).columns)
        given.push_back({context.node(input).name.str(), column.name});
    }
  }
  point_at(given, read);
  return InputVersions(context, analysed.inputs).of(read);
}

Assessment assess(const Context& context, NodeId id, const SourceFacts& source) {
  const analysis::NodeAnalysis& analysed = context.analysed(id);
  const auto& [loaded, files] = source;
  Assessment assessment{{analysed.logic.hex(), options_of(context, id), input_versions(context, id)},
                        doubt_about(context, id)};
  if (context.quiet.contains(id)) return assessment;
  if (context.node(id).kind() != "model") {
    if (!loaded) assessment.doubt = "its source can change at any time";
    assessment.fingerprint.inputs[kOwnData] = loaded ? loaded->hex() : random_id();
  } else if (!analysed.binding->files.empty()) {
    if (!files) assessment.doubt = "it reads files whose changes cannot be seen";
    assessment.fingerprint.inputs[kFiles] = files ? files->hex() : random_id();
  }
  if (const auto* script = std::get_if<project::ScriptModel>(&context.node(id).body);
      script != nullptr && script->pure_code)
    assessment.fingerprint.inputs[kFiles] = script->pure_code->hex();
  if (assessment.doubt && context.traits(id).is_view()) assessment.fingerprint.inputs[kUnsure] = "";
  assessment.reasons = reasons_for(context, id, assessment);
  if (!project::describe(context.strategy(id)).repeats_rows || assessment.doubt) return assessment;
  // A source that remembers what it has loaded gives only new rows.
  const lake::StoredTable* stored = context.continued(id);
  assessment.may_repeat_last_write = stored != nullptr && is_incomparable(stored) && !context.options.force &&
                                     stored->source.files.empty() && !stored->source.state;
  // Those inputs will be rebuilt, and get new versions with the same rows.
  if (awaits_upgrade(context, analysed.inputs)) assessment.fingerprint.logic.clear();
  return assessment;
}

lake::Versions versions_after(const Context& context, NodeId id, const Assessment& assessment) {
  const analysis::NodeAnalysis& analysed = context.analysed(id);
  const analysis::Binding& binding = *analysed.binding;
  const lineage::QueryFacts& facts = binding.facts;
  const bool is_view = context.traits(id).is_view();
  if (project::keeps_rows(context.strategy(id)) || !analysis::is_fully_resolved(facts) || facts.volatile_rows ||
      (facts.order_dependent && !is_view) || context.node(id).engine || context.rendered(id).statements.has_hooks()) {
    return {random_id()};
  }
  const InputVersions inputs(context, analysed.inputs);
  std::vector<const lineage::Input*> influences;
  point_at(facts.influences, influences);
  Hasher rows;
  rows.add(facts.rows_logic).add(context.project.settings.timezone);
  for (const auto& [name, version] : inputs.of(influences)) rows.add(name).add(version);
  // Each read of such a view may pick other rows, once the files under it are no longer the same.
  if (facts.order_dependent) inputs.add_everything(rows.add(analysed.logic));
  for (const char* outside : {kOwnData, kFiles}) {
    const auto& all = assessment.fingerprint.inputs;
    if (all.contains(outside)) rows.add(analysed.logic).add(all.at(outside));
  }

  lake::Versions versions{rows.finish().hex()};
  for (const auto& assignment : analysed.assignments) {
    const auto& column = facts.columns[find_column(binding.columns, assignment.from.name) - binding.columns.data()];
    Hasher hasher;
    hasher.add(column.logic).add(to_string(assignment.to.type)).add(column.is_volatile ? random_id() : "");
    inputs.add_columns(hasher, lineage::inputs_of(column.origin));
    versions.columns[lower(assignment.to.name)] = hasher.finish().hex();
  }
  return versions;
}

void follow_view(Context& context, NodeId id) {
  const lake::StoredTable* stored = context.readable(id);
  if (stored == nullptr || !stored->is_view) return;
  const auto as_stored = [&] {
    context.view_versions[id] =
        stored_view_versions(context.is_deferred(id) ? context.deferral->state() : context.journal.state(), *stored);
  };
  if (context.is_deferred(id) || !context.analysed(id).binding || context.analysed(id).has_errors || !stored->last ||
      stored->changed_outside)
    return as_stored();
  const Assessment assessment = assess(context, id, {.files = files_version(context, id)});
  const lake::Fingerprint& before = stored->last->fingerprint;
  if (before.logic != assessment.fingerprint.logic || before.options != assessment.fingerprint.options)
    return as_stored();
  context.view_versions[id] = versions_after(context, id, assessment);
}

std::optional<Hash> test_fingerprint(const Context& context, const analysis::Test& test) {
  if (!test.binding || !test.binding->files.empty()) return std::nullopt;
  if (!analysis::is_fully_resolved(test.binding->facts) || analysis::is_volatile(test.binding->facts))
    return std::nullopt;
  Hasher hasher;
  hasher.add(analysis::token_hash(context.analysis->compiler->compile(test.script)))
      .add(context.project.settings.timezone);
  InputVersions(context, test.reads).add_everything(hasher);
  return hasher.finish();
}

}  // namespace hw::run
