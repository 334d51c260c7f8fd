#include "diff/version.hpp"

#include <fmt/core.h>

#include <set>
#include <variant>

#include "analysis/compile/compiler.hpp"
#include "analysis/compile/logic.hpp"
#include "analysis/graph.hpp"
#include "base/files.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "project/files.hpp"

namespace hw::diff {
namespace {

using Reach = Setting::Reach;

Setting shown(std::string text, Reach reach = Reach::Nothing) {
  const Hash hash = hash_of(text);
  return {std::move(text), hash, reach};
}

/// With its macros and variables, and without comments and layout.
Hash script_hash(const Analysis& analysis, const MappedText& text) {
  try {
    return analysis::token_hash(analysis.compiler->compile(text, analysis::placeholder_window()));
  } catch (const Failure&) {  // which the analysis has reported
    return hash_of(text.text());
  }
}

/// The order of a map's keys does not count.
Hash config_hash(const project::ConfigValue& value) {
  Hasher hasher;
  hasher.add(value.text);
  for (const auto& item : value.items) hasher.add(config_hash(item));
  std::map<std::string, Hash> entries;
  for (const auto& entry : value.entries) entries[entry.key.value] = config_hash(entry.value);
  for (const auto& [key, hash] : entries) hasher.add(key).add(hash);
  return hasher.finish();
}

Hash content_hash(const fs::path& file) {
  std::error_code unreadable;  // which the analysis has reported
  return fs::is_regular_file(file, unreadable) ? hash_file(file) : Hash();
}

/// A script may import any module in its language.
Hash modules_hash(const project::Project& project, const project::Language& language) {
  Diagnostics reported_on_loading;
  Hasher hasher;
  for (const auto& path : project.files->find("models", {std::string(language.extension)}, reported_on_loading)) {
    if (project::is_script_module(path)) hasher.add(path).add(content_hash(project.root / path));
  }
  return hasher.finish();
}

Hash with_inputs(const Hash& logic, const std::vector<lineage::Input>& inputs) {
  Hasher hasher;
  hasher.add(logic);
  for (const auto& input : inputs) hasher.add(lower(input.relation)).add(lower(input.column)).add(lower(input.field));
  return hasher.finish();
}

void add_facts(const analysis::Binding& binding, Recipe& recipe) {
  for (std::size_t i = 0; i < binding.facts.columns.size(); ++i) {
    const auto& facts = binding.facts.columns[i];
    if (std::holds_alternative<lineage::Opaque>(facts.origin)) continue;
    recipe.columns[lower(binding.columns.at(i).name)] = with_inputs(facts.logic, inputs_of(facts.origin));
  }
  if (!binding.facts.opaque_rows) recipe.rows = with_inputs(binding.facts.rows_logic, binding.facts.influences);
}

void add_options(const project::Project& project, const project::Node& node, Recipe& recipe) {
  const auto& write = node.write;
  const auto& strategy = write.strategy.value;
  auto& settings = recipe.settings;
  settings["materialize"] =
      shown(project::to_string(strategy), project::keeps_rows(strategy) ? Reach::Rows : Reach::Nothing);
  settings["timezone"] = shown(project.settings.timezone, Reach::Everything);
  settings["engine"] = shown(node.engine ? node.engine->value : "duckdb");
  if (project::keeps_rows(strategy)) {
    constexpr const char* kOnSchemaChange[] = {"fail", "add", "sync"};
    constexpr const char* kOnLogicChange[] = {"forward", "rebuild", "fail"};
    settings["on_schema_change"] = shown(kOnSchemaChange[static_cast<int>(write.on_schema_change)]);
    settings["on_logic_change"] = shown(kOnLogicChange[static_cast<int>(write.on_logic_change)]);
  }
  if (write.contract || project::keeps_rows(strategy)) settings["cast"] = shown(std::string(to_string(write.cast)));
  if (write.contract)
    settings["contract"] = {.hash = hash_of(duck::column_definitions(write.contract->columns).text())};
  for (const auto& sink : node.sinks) {
    std::string options = fmt::format("mode={} cast={}", to_string(sink.mode), to_string(sink.cast));
    if (!sink.key.empty()) options += " key=" + join(sink.key, ",");
    if (!sink.partition_by.empty()) options += " partition_by=" + join(sink.partition_by, ",");
    if (sink.format) options += " format=" + *sink.format;
    settings[fmt::format("sink {} {}", sink.connection, sink.entity)] = shown(options);
  }
  recipe.deciding_columns = project::named_columns(strategy);
  if (write.renamed_from) recipe.renamed_from = write.renamed_from->value.str();
}

void add_source(const project::Project& project, const project::Source& source, Recipe& recipe) {
  Hasher connection;
  if (const auto found = project.settings.connections.find(source.connection.value);
      found != project.settings.connections.end()) {
    connection.add(found->second.connector.value).add(config_hash(found->second.options));
  }
  recipe.settings["connection"] = {.hash = connection.finish(), .reach = Reach::Everything};
  recipe.settings["options"] = {.hash = config_hash(source.options), .reach = Reach::Everything};
}

Recipe recipe_of(const project::Project& project, const Analysis& analysis, NodeId id) {
  const project::Node& node = project.nodes[id];
  const analysis::NodeAnalysis& analysed = analysis.nodes[id];
  Recipe recipe{.state = analysed.state, .has_errors = analysed.has_errors};
  add_options(project, node, recipe);
  std::visit(
      Overloaded{
          [&](const project::SqlModel& model) {
            recipe.text = script_hash(analysis, model.text);
            if (analysed.binding) add_facts(*analysed.binding, recipe);
          },
          [&](const project::ScriptModel& model) {
            Hasher hasher;
            for (const auto& input : model.reads) hasher.add(input.value.key());
            recipe.text =
                hasher.add(analysis::logic_of(node, {}, nullptr)).add(modules_hash(project, *model.language)).finish();
          },
          [&](const project::Seed& seed) {
            recipe.settings["data"] = {.hash = content_hash(project.root / seed.path), .reach = Reach::Everything};
            recipe.settings["options"] = {.hash = config_hash(seed.options), .reach = Reach::Everything};
          },
          [&](const project::Source& source) { add_source(project, source, recipe); },
      },
      node.body);
  return recipe;
}

/// What a change reaches must not rest on `@column`, which nothing proves.
void undo_declared_lineage(const analysis::Binding* binding, lineage::Relation& relation) {
  for (auto& column : relation.columns) {
    if (!column.declared) continue;
    const Column* bound = binding == nullptr ? nullptr : find_column(binding->columns, column.name);
    column.origin = bound == nullptr ? lineage::Opaque{"declared", inputs_of(column.origin)}
                                     : binding->facts.columns.at(bound - binding->columns.data()).origin;
  }
}

}  // namespace

const Recipe& Version::recipe(const lineage::Relation& relation) const {
  static const Recipe kNone;
  const auto found = recipes.find(lower(relation.name));
  return found == recipes.end() ? kNone : found->second;
}

Version version_of(const project::Project& project, const Analysis& analysis) {
  Version version{analysis::build_graph(project, analysis)};
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    version.recipes[project.nodes[id].name.key()] = recipe_of(project, analysis, id);
  }
  for (auto& relation : version.graph.relations) {
    const auto id = project.ids.find(lower(relation.name));
    if (id != project.ids.end()) undo_declared_lineage(analysis.nodes[id->second].binding.get(), relation);
  }
  for (const auto& test : analysis.tests) {
    version.recipes[project.nodes[test.node].name.key()].settings["test " + test.name] = {
        .hash = Hasher().add(to_string(test.severity)).add(script_hash(analysis, MappedText(test.script))).finish()};
  }
  for (const auto& diagnostic : analysis.diagnostics) {
    if (diagnostic.severity == Severity::Error) version.errors.push_back(diagnostic);
  }
  return version;
}

Version version_of(dbt::ManifestLineage manifest) {
  Version version{std::move(manifest.graph)};
  // Lineage only warns of a column that an input lacks, but the warehouse would refuse the model.
  std::set<SourcePtr> refused;
  for (auto& diagnostic : manifest.diagnostics) {
    if (diagnostic.code->id != "HW0707") continue;
    refused.insert(diagnostic.span.file);
    version.errors.push_back(std::move(diagnostic));
  }
  for (const auto& relation : version.graph.relations) {
    Recipe& recipe = version.recipes[lower(relation.name)];
    recipe.settings["materialize"] = shown(relation.materialized);
    for (const auto& test : relation.tests) recipe.settings["test " + test.name] = {};
    const auto logic = manifest.logic.find(relation.name);
    if (logic == manifest.logic.end()) continue;
    if (const auto& file = relation.span.file) {
      recipe.text = analysis::token_hash({.statements = {analysis::MappedSql(MappedText(file))}});
      recipe.has_errors = refused.contains(file);
    }
    if (recipe.has_errors) continue;
    recipe.rows = logic->second.rows;
    for (std::size_t i = 0; i < relation.columns.size(); ++i) {
      recipe.columns[lower(relation.columns[i].name)] = logic->second.columns.at(i);
    }
  }
  return version;
}

}  // namespace hw::diff
