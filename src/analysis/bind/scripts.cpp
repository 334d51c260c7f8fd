#include "analysis/bind/scripts.hpp"

#include <algorithm>
#include <utility>

#include "analysis/bind/sql_errors.hpp"
#include "analysis/compile/logic.hpp"
#include "analysis/compile/script_rules.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "connect/seed.hpp"
#include "duck/statement.hpp"

namespace hw::analysis {
namespace {

bool is_view_model(const ScriptUnit& unit) { return unit.model != nullptr && unit.model->write.traits().is_view(); }

const project::Node* manual_model(const ScriptUnit& unit) {
  return unit.model != nullptr && unit.model->write.traits().runs_statements ? unit.model : nullptr;
}

void add_columns(Hasher& hasher, const Columns& columns) {
  for (const auto& column : columns) hasher.add(column.name).add(to_string(column.type)).add(column.nullable ? 1U : 0U);
}

/// All that compiling and binding take from the script itself. A model's file has its own text, which places count in.
Hash key_of(const ScriptUnit& unit, const project::Project& project) {
  Hasher hasher;
  hasher.add(project.settings.timezone).add(unit.macro).add(unit.file ? hash_of(unit.file->text) : Hash());
  if (unit.model == nullptr) return hasher.finish();
  hasher.add(hash_of(std::get<project::SqlModel>(unit.model->body).text.text()))
      .add(is_view_model(unit) ? 1U : 0U)
      .add(analysis_variables(*unit.model).size());
  if (const auto* manual = manual_model(unit))
    add_columns(hasher.add(manual->name.str()), manual->write.contract->columns);
  return hasher.finish();
}

Script compile_unit(const Compiler& compiler, const ScriptUnit& unit) {
  if (!unit.file) return compiler.compile_macro(unit.macro);
  Script script = unit.model != nullptr ? compiler.compile(*unit.model, analysis_variables(*unit.model))
                                        : compiler.compile(unit.file);
  if (const auto* manual = manual_model(unit)) {
    check_manual_script(script, unit.file, manual->name);
  } else {
    check_query_script(script, unit.file, is_view_model(unit));
  }
  return script;
}

RelationName name_of(const duck::TableReference& reference) {
  return {reference.schema.empty() ? "main" : reference.schema, reference.table};
}

/// Notes what one statement reads. A temporary table hides a model of the same name from later statements.
void add_references(ScriptUnit& unit, const MappedSql& statement, bool is_macro, duck::References found,
                    std::vector<std::string>& temporaries) {
  unit.known.dynamic_pivot |= found.dynamic_pivot;
  for (auto& table : found.tables) {
    if (table.schema.empty() && contains_name(temporaries, table.table)) continue;
    table.offset = is_macro ? 0 : statement.file_offset(table.offset);
    table.certain &= !is_macro;
    unit.known.references.push_back(std::move(table));
  }
  if (is_macro || &statement == &unit.script->statements.back()) return;
  const auto outline = duck::outline_statement(statement.text());
  if (outline.temporary && !outline.target.empty()) temporaries.push_back(outline.target.back());
}

}  // namespace

std::shared_ptr<const Binding> loaded_binding(Columns columns, const lineage::Origin& origin) {
  Binding binding{std::move(columns)};
  for (const auto& column : binding.columns) binding.facts.columns.push_back({origin, column.nullable});
  if (const auto* opaque = std::get_if<lineage::Opaque>(&origin)) binding.facts.opaque_rows = opaque->reason;
  return std::make_shared<const Binding>(std::move(binding));
}

ScriptAnalyser::ScriptAnalyser(const project::Project& project, const Analysis& analysis, const BindingCache& cache,
                               std::optional<KnownFiles> sandbox)
    : project_(project),
      analysis_(analysis),
      cache_(cache),
      is_sandboxed_(sandbox.has_value()),
      scratch_(project, std::move(sandbox)),
      shapes_(project.nodes.size()) {}

const Script& ScriptAnalyser::script_of(ScriptUnit& unit) {
  if (unit.script) return *unit.script;
  ++compiled;
  return unit.script.emplace(compile_unit(*analysis_.compiler, unit));
}

const std::vector<std::string>& ScriptAnalyser::relation_names() const {
  if (relation_names_.empty()) {
    for (const auto& node : project_.nodes) relation_names_.push_back(node.name.str());
  }
  return relation_names_;
}

void ScriptAnalyser::resolve_references(ScriptUnit& unit) const {
  unit.reads.clear();
  for (const auto& reference : unit.known.references) {
    const RelationName name = name_of(reference);
    if ((manual_model(unit) != nullptr || unit.own_columns != nullptr) && name == unit.model->name) continue;
    if (const auto node = find_builder(project_, name)) unit.reads.push_back(*node);
  }
  for (std::size_t i = 0; unit.model != nullptr && i < unit.model->after.size(); ++i) {
    if (const auto node = project_.find(unit.model->after[i])) unit.reads.push_back(*node);
  }
  std::ranges::sort(unit.reads);
  unit.reads.erase(std::ranges::unique(unit.reads).begin(), unit.reads.end());
}

void ScriptAnalyser::recall_or_compile(ScriptUnit& unit) {
  unit.key = key_of(unit, project_);
  const CacheEntry* entry = cache_.find(unit.key);
  if (entry != nullptr && entry->meaning == analysis_.compiler->meaning_of(entry->names)) {
    unit.known = *entry;
    return;
  }
  try {
    const Script& script = script_of(unit);
    unit.known = {script.names, analysis_.compiler->meaning_of(script.names), token_hash(script)};
  } catch (const Failure& failure) {
    unit.refusal = failure.diagnostic;
  }
}

void ScriptAnalyser::find_reads(std::vector<ScriptUnit*>& units) {
  parallel_for(units.size(), [&](std::size_t i, std::size_t /*worker*/) { recall_or_compile(*units[i]); });
  std::erase_if(units, [](const ScriptUnit* unit) { return unit->refusal.has_value(); });
  std::vector<duck::Sql> statements;
  for (const ScriptUnit* unit : units) {
    if (!unit->script) continue;
    for (const auto& macro : unit->script->macros) statements.push_back(macro.sql());
    for (const auto& statement : unit->script->statements) statements.push_back(statement.sql());
  }
  auto found = scratch_.references(statements);
  auto next = found.begin();
  for (ScriptUnit* unit : units) {
    if (const auto& script = unit->script) {
      std::vector<std::string> temporaries;
      for (const auto& macro : script->macros) add_references(*unit, macro, true, std::move(*next++), temporaries);
      for (const auto& one : script->statements) add_references(*unit, one, false, std::move(*next++), temporaries);
      has_learned = true;
    }
    resolve_references(*unit);
    used.put(unit->key, unit->known);
  }
}

Hash ScriptAnalyser::inputs_hash(const ScriptUnit& unit) {
  Hasher hasher;
  if (unit.own_columns != nullptr) add_columns(hasher, *unit.own_columns);
  for (const NodeId id : unit.reads) {
    if (!shapes_[id]) {
      Hasher shape;
      shape.add(project_.nodes[id].name.str()).add(project_.nodes[id].write.traits().keeps_history);
      add_columns(shape, analysis_.nodes[id].columns);
      shapes_[id] = shape.finish();
    }
    hasher.add(*shapes_[id]);
  }
  return hasher.finish();
}

void ScriptAnalyser::tell_scratch(const std::vector<NodeId>& nodes, TellScratch tell) {
  for (const NodeId id : nodes) {
    if (analysis_.nodes[id].state != NodeState::Bound) continue;
    const project::Node& node = project_.nodes[id];
    (scratch_.*tell)(node.name, analysis_.nodes[id].columns);
    if (node.write.traits().keeps_history) (scratch_.*tell)(current_view_name(node.name), analysis_.nodes[id].columns);
  }
}

void ScriptAnalyser::add_tables(const std::vector<NodeId>& nodes) { tell_scratch(nodes, &Scratch::add_table); }

std::vector<NodeId> ScriptAnalyser::computed_name_candidates(const ScriptUnit& unit,
                                                             const duck::SqlError& error) const {
  std::vector<NodeId> candidates;
  if (!is_missing_table(error)) return candidates;
  const std::string message = lower(error.message.substr(0, error.message.find('\n')));
  const auto is_named = [&](const std::string& table) {
    return iequals(error.name, table) || message.find("." + lower(table) + "\"") != std::string::npos;
  };
  for (const auto& reference : unit.known.references) {
    if (is_named(reference.table) && !find_builder(project_, name_of(reference))) return candidates;
  }
  for (NodeId id = 0; id < project_.nodes.size(); ++id) {
    const project::Node& node = project_.nodes[id];
    if (node.span.file == unit.file || std::ranges::binary_search(unit.reads, id)) continue;
    if (is_named(node.name.table) || is_named(current_view_name(node.name).table)) candidates.push_back(id);
  }
  return candidates;
}

void ScriptAnalyser::accept(ScriptUnit& unit, BindOutcome outcome) {
  const auto awaited = std::exchange(unit.awaits, {});
  unit.diagnostics.clear();
  if (!outcome.binding) {
    for (const auto& [error, statement] : outcome.errors) {
      unit.diagnostics.push_back(explain_sql_error(error, statement, relation_names()));
    }
    if (is_missing_table(outcome.errors[0].error)) {
      // DuckDB stops at the first.
      const Diagnostics said = std::exchange(unit.diagnostics, {});
      report_unknown_tables(unit);
      std::erase_if(unit.diagnostics,
                    [&](const Diagnostic& found) { return found.span.offset == said[0].span.offset; });
      unit.diagnostics.insert(unit.diagnostics.begin(), said.begin(), said.end());
    }
    if (auto candidates = computed_name_candidates(unit, outcome.errors[0].error); candidates != awaited) {
      unit.awaits = std::move(candidates);
    }
    return;
  }
  // The plan also shows the tables whose names were computed.
  for (const auto& relation : outcome.binding->facts.relations) {
    const auto name = parse_relation_name(relation);
    const auto node = name ? find_builder(project_, *name) : std::nullopt;
    const auto is_file =
        std::ranges::find(outcome.binding->files, relation, &FileRead::name) != outcome.binding->files.end();
    const bool is_own = unit.own_columns != nullptr && name == unit.model->name;
    if (node && !is_file && !is_own && !std::ranges::binary_search(unit.reads, *node)) {
      unit.known.references.push_back({name->schema, name->table, 0, false});
    }
  }
  resolve_references(unit);
  unit.known.inputs = inputs_hash(unit);
  unit.known.binding = std::move(outcome.binding);
  unit.known.is_saved = false;
  unit.is_bound = unit.was_bound_afresh = true;
  // Without a plan, what it read is unknown, and so is when the binding stops being true.
  const bool is_kept = can_be_stored(unit) && !unit.known.binding->facts.opaque_rows;
  CacheEntry entry = unit.known;
  if (!is_kept) entry.binding.reset();
  used.put(unit.key, std::move(entry));
  has_learned |= is_kept && unit.known.binding->files.empty();
}

/// A view is stored with its macros written out, which can fail.
bool ScriptAnalyser::can_be_stored(ScriptUnit& unit) {
  const Script& script = script_of(unit);
  if (script.macros.empty() || !is_view_model(unit)) return true;
  try {
    static_cast<void>(analysis_.compiler->expand_macros(scratch_.connection(), script.statements[0].sql()));
    return true;
  } catch (const Failure& failure) {
    unit.diagnostics.push_back(to_diagnostic(failure, script.statements[0].span_at(0)));
    return false;
  }
}

void ScriptAnalyser::bind(const std::vector<ScriptUnit*>& units) {
  std::vector<ScriptUnit*> stale;
  std::vector<BindRequest> requests;
  for (ScriptUnit* unit : units) {
    const auto& binding = unit->known.binding;
    unit->is_bound = binding && (binding->files.empty() || is_sandboxed_) && unit->known.inputs == inputs_hash(*unit);
    if (unit->is_bound) continue;
    tell_scratch(unit->reads, &Scratch::describe_table);
    const project::Node* manual = manual_model(*unit);
    if (manual != nullptr || unit->own_columns != nullptr) scratch_.add_schema(unit->model->name.schema);
    stale.push_back(unit);
    requests.push_back({&script_of(*unit), manual});
    if (unit->own_columns != nullptr) requests.back().own = {unit->model->name, unit->own_columns};
  }
  auto outcomes = scratch_.bind_plain(requests);
  std::vector<ScriptUnit*> rest;
  std::vector<BindRequest> requests_of_rest;
  for (std::size_t i = 0; i < stale.size(); ++i) {
    if (outcomes[i].binding) {
      accept(*stale[i], std::move(outcomes[i]));
      continue;
    }
    add_tables(stale[i]->reads);
    add_tables(stale[i]->awaits);
    rest.push_back(stale[i]);
    requests_of_rest.push_back(requests[i]);
  }
  outcomes = scratch_.bind(requests_of_rest);
  for (std::size_t i = 0; i < rest.size(); ++i) accept(*rest[i], std::move(outcomes[i]));
}

void ScriptAnalyser::report_unknown_tables(ScriptUnit& unit) const {
  for (const auto& reference : unit.known.references) {
    if (!reference.certain || reference.schema.empty() || find_builder(project_, name_of(reference))) continue;
    if (contains_name({"information_schema", "pg_catalog", "temp", "system"}, reference.schema)) continue;
    unit.diagnostics.push_back(
        unknown_table(name_of(reference).str(), token_span(unit.file, reference.offset), relation_names()));
  }
}

std::vector<std::shared_ptr<const Binding>> ScriptAnalyser::describe_seeds(const std::vector<NodeId>& seeds,
                                                                           std::vector<Diagnostics>& diagnostics) {
  std::vector<std::shared_ptr<const Binding>> bindings(seeds.size());
  std::vector<Hash> keys(seeds.size());
  diagnostics.resize(seeds.size());
  parallel_for(seeds.size(), [&](std::size_t i, std::size_t /*worker*/) {
    const project::Node& seed = project_.nodes[seeds[i]];
    try {
      keys[i] = connect::seed_version(project_, seed);
      const CacheEntry* entry = cache_.find(keys[i]);
      bindings[i] = entry != nullptr
                        ? entry->binding
                        : loaded_binding(connect::describe_seed(project_, seed, diagnostics[i]), lineage::Source{});
    } catch (const Failure& failure) {
      throw_if_interrupted();
      diagnostics[i].push_back(to_diagnostic(failure, seed.span));
    }
  });
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    // One with warnings is read again, so that they show every time.
    if (!diagnostics[i].empty()) continue;
    const CacheEntry* entry = cache_.find(keys[i]);
    has_learned |= entry == nullptr;
    used.put(keys[i], entry != nullptr ? *entry : CacheEntry{.binding = bindings[i]});
  }
  return bindings;
}

}  // namespace hw::analysis
