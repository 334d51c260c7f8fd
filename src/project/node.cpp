#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "project/config_reader.hpp"
#include "project/node_options.hpp"
#include "project/settings_reader.hpp"

namespace hw::project {

const Code kConflict{"HW0023", "annotations or options contradict each other",
                     "Something is given twice, or one option rules out another: a view cannot be partitioned, and "
                     "only a table that keeps its rows has a policy for schema changes. Keep the one that you mean."};

namespace {

const Code kNeedsSchema{"HW0024", "a model needs @schema",
                        "The columns of a script model or a `manual` table cannot be read from a query, so they are "
                        "declared: `@schema id BIGINT NOT NULL, name VARCHAR`. The result is held against that."};

/// The options that bear on a node: its outermost folder's first, and its own last.
using Layers = std::vector<const NodeOptions*>;

template <class T>
std::optional<T> nearest(const Layers& layers, std::optional<T> NodeOptions::* option) {
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if ((*layer)->*option) return (*layer)->*option;
  }
  return std::nullopt;
}

Layers layers_of(const Node& node, const NodeOptions& own, const Project& project) {
  Layers layers;
  std::string path = node.span.file->path;
  if (std::holds_alternative<Source>(node.body) && !path.starts_with("sources/")) path = "sources/";
  for (auto end = path.find('/'); project.defaults && end != std::string::npos; end = path.find('/', end + 1)) {
    const auto found = project.defaults->by_folder.find(path.substr(0, end));
    if (found != project.defaults->by_folder.end()) layers.push_back(&found->second);
  }
  layers.push_back(&own);
  return layers;
}

bool loads_new_files(const Node& node) {
  const auto* source = std::get_if<Source>(&node.body);
  const ConfigValue* load = source == nullptr ? nullptr : source->options.find("load");
  return load != nullptr && load->text == "new_files";
}

/// Another connector may have a `load` of its own.
bool loads_changes(const Node& node, const Settings& settings) {
  const auto* source = std::get_if<Source>(&node.body);
  const ConfigValue* load = source == nullptr ? nullptr : source->options.find("load");
  const auto connection =
      load == nullptr ? settings.connections.end() : settings.connections.find(source->connection.value);
  return connection != settings.connections.end() && connection->second.connector.value == "postgres" &&
         choice(text_of(*load, "`load`"), "a way to load a table", {"all", "changes"}) == 1;
}

/// Such a source keeps each row's file in `_file`.
bool replaces_files(const Node& node) {
  const ConfigValue* policy =
      loads_new_files(node) ? std::get<Source>(node.body).options.find("changed_files") : nullptr;
  return policy != nullptr && policy->text == "replace";
}

/// Why `node` cannot be written this way, if it cannot.
std::optional<Diagnostic> refusal(const Node& node, const Located<Strategy>& chosen) {
  const auto& [how, span] = chosen;
  if (!std::holds_alternative<SqlModel>(node.body) && !traits_of(how).takes_rows()) {
    return error(kConflict, fmt::format("only a SQL model can be `{}`", traits_of(how).name), span,
                 "use `table`, or a strategy that keeps rows");
  }
  if (loads_new_files(node) && !describe(how).accumulates) {
    return error(kConflict, "with `load: new_files`, this would drop the rows of the files already loaded", span,
                 "use `append`, or `merge` or `scd2` without `deletes`; or remove `load`");
  }
  if (replaces_files(node) && (describe(how).cursor || traits_of(how).keeps_history)) {
    return error(kConflict, "with `changed_files: replace`, this would lose rows or history of a corrected file", span,
                 "use `append` or `merge` without a cursor, or `changed_files: load`");
  }
  return std::nullopt;
}

/// A folder's strategy passes over the nodes that cannot have it.
void choose_strategy(Node& node, const Layers& layers, const Settings& settings, Diagnostics& diagnostics) {
  if (bool is_log = false; attempt(diagnostics, [&] { is_log = loads_changes(node, settings); }) && is_log) {
    node.write.strategy = {strategy::Changes{}, node.span};
    if (const auto& own = layers.back()->partitioned ? layers.back()->partitioned : layers.back()->materialize) {
      diagnostics.push_back(error(kConflict, "with `load: changes`, the table always equals its source", own->span,
                                  "remove this, and give it to a model that reads the table"));
    }
    return;
  }
  node.write.strategy = {loads_new_files(node) ? Strategy(strategy::Append{}) : strategy::Table{}, node.span};
  for (const NodeOptions* layer : layers) {
    if (layer->partitioned && layer->materialize &&
        !std::holds_alternative<strategy::Table>(layer->materialize->value)) {
      diagnostics.push_back(error(
          kConflict, fmt::format("a partitioned table cannot also be `{}`", traits_of(layer->materialize->value).name),
          layer->materialize->span, "remove `materialize`: partitions are a write strategy of their own"));
    }
    const auto& chosen = layer->partitioned ? layer->partitioned : layer->materialize;
    if (!chosen) continue;
    if (const auto problem = refusal(node, *chosen); !problem) {
      node.write.strategy = *chosen;
    } else if (layer == layers.back()) {
      diagnostics.push_back(*problem);
    }
  }
  auto* windowed = std::get_if<strategy::Windowed>(&node.write.strategy.value);
  if (windowed != nullptr && windowed->timezone.empty()) windowed->timezone = settings.timezone;
}

void check_own_options(const Node& node, const NodeOptions& own, Diagnostics& diagnostics) {
  const Strategy& how = node.write.strategy.value;
  const auto needs_kept_rows = [&](const auto& policy, std::string_view name) {
    if (!policy || keeps_rows(how)) return;
    diagnostics.push_back(error(
        kConflict,
        fmt::format("`{}` has no effect on a {}", name, traits_of(how).follows_log ? "copy" : traits_of(how).name),
        policy->span, "remove it: it is for tables that keep their rows between runs"));
  };
  needs_kept_rows(own.on_schema_change, "on_schema_change");
  needs_kept_rows(own.on_logic_change, "on_logic_change");
  needs_kept_rows(own.refresh, "full_refresh");
  if (const auto& traits = traits_of(how); own.keep && (!traits.takes_rows() || traits.follows_inputs)) {
    diagnostics.push_back(error(kConflict, fmt::format("`keep` does not go with `{}`", traits.name), own.keep->span,
                                "filter the rows in the query, or put `keep` on the table that it reads"));
  }
  const Language* language = node.language();
  if (!node.write.contract && (language != nullptr || node.write.traits().runs_statements)) {
    diagnostics.push_back(error(kNeedsSchema,
                                language != nullptr ? fmt::format("a {} model needs @schema", language->name)
                                                    : "a `manual` table needs @schema",
                                language != nullptr ? node.span : node.write.strategy.span,
                                "declare its columns: `@schema id BIGINT NOT NULL, name VARCHAR`"));
  }
}

/// An engine that a folder or the target names is only for the models that are a query to run.
void choose_engine(Node& node, const Layers& layers, const Settings& settings) {
  const auto& traits = node.write.traits();
  const bool can_move = std::holds_alternative<SqlModel>(node.body) && (traits.takes_rows() || traits.is_streamed());
  if (!can_move && !layers.back()->engine) return;
  const auto named = nearest(layers, &NodeOptions::engine);
  const auto engine = named ? find_engine(settings, *named) : settings.target.engine;
  if (engine && !can_move) {
    throw Failure(kConflict, fmt::format("this model cannot run on `{}`", engine->value), engine->span,
                  "remove @engine: views, `manual` tables and script models are not sent to another engine");
  }
  node.engine = engine;
}

std::string made_up_name(const TestSpec& spec) {
  return std::visit(Overloaded{
                        [](const test::Unique& t) { return "unique_" + join(t.columns, "_"); },
                        [](const test::NotNull& t) { return "not_null_" + join(t.columns, "_"); },
                        [](const test::AcceptedValues& t) { return "accepted_values_" + t.column; },
                        [](const test::Relationships& t) { return "relationships_" + t.column; },
                        [](const test::RowCount&) { return std::string("row_count"); },
                        [](const test::Expression&) { return std::string("expression"); },
                    },
                    spec.kind);
}

void name_tests(std::vector<TestSpec>& tests, Diagnostics& diagnostics) {
  std::map<std::string, int> uses;
  for (const auto& spec : tests) {
    if (spec.name.empty() || ++uses[lower(spec.name)] == 1) continue;
    diagnostics.push_back(
        error(kConflict, fmt::format("two tests are named `{}`", spec.name), spec.span, "rename one"));
  }
  for (auto& spec : tests) {
    const std::string stem = made_up_name(spec);
    while (spec.name.empty()) {
      const int count = ++uses[lower(stem)];
      const std::string name = count == 1 ? stem : fmt::format("{}_{}", stem, count);
      if (count == 1 || ++uses[lower(name)] == 1) spec.name = name;
    }
  }
}

void add_sink(Node& node, const WrittenSink& written) {
  SinkSpec sink = written.spec;
  sink.cast = written.cast.value_or(node.write.cast);
  if (sink.mode == SinkMode::Merge && sink.key.empty()) {
    throw Failure(kMalformedOption, "a sink that merges needs a key", sink.span, "add `key=COLUMN`");
  }
  for (const auto& other : node.sinks) {
    if (other.connection != sink.connection || other.entity != sink.entity) continue;
    throw Failure(kConflict, fmt::format("{} {} is already a sink of this table", sink.connection, sink.entity),
                  sink.span, "keep one");
  }
  node.sinks.push_back(std::move(sink));
}

}  // namespace

std::string_view to_string(SinkMode mode) {
  if (mode == SinkMode::Replace) return "replace";
  return mode == SinkMode::Append ? "append" : "merge";
}

std::string_view Node::kind() const {
  if (std::holds_alternative<Seed>(body)) return "seed";
  return std::holds_alternative<Source>(body) ? "source" : "model";
}

const Language* Node::language() const {
  const auto* script = std::get_if<ScriptModel>(&body);
  return script != nullptr ? script->language : nullptr;
}

std::string Node::spell_option(std::string_view name, std::string_view value) const {
  if (spell != nullptr) return spell(name, value);
  if (kind() != "model") return fmt::format("`{}: {}`", name, value);
  return fmt::format("`{} @{} {}`", language() != nullptr ? language()->comment : "--", name, value);
}

void apply_options(Node& node, const NodeOptions& own, const Project& project, Diagnostics& diagnostics) {
  const Layers layers = layers_of(node, own, project);
  choose_strategy(node, layers, project.settings, diagnostics);
  WriteOptions& write = node.write;
  if (const auto policy = nearest(layers, &NodeOptions::on_schema_change)) write.on_schema_change = policy->value;
  if (const auto policy = nearest(layers, &NodeOptions::on_logic_change)) write.on_logic_change = policy->value;
  if (const auto refresh = nearest(layers, &NodeOptions::refresh); refresh && keeps_rows(write.strategy.value))
    write.refresh = refresh->value;
  write.cast = nearest(layers, &NodeOptions::cast).value_or(project.settings.cast);
  if (!own.contract.columns.empty()) write.contract = own.contract;
  if (write.contract && replaces_files(node) && find_column(write.contract->columns, "_file") == nullptr) {
    write.contract->columns.push_back({"_file", {TypeId::Varchar}});
    write.contract->spans.push_back(node.span);
  }
  write.renamed_from = own.renamed_from;
  write.keep = own.keep;
  write.renamed_columns = own.renamed_columns;
  node.description = own.description;
  node.declared_lineage = own.lineage;
  node.docs = own.docs;
  if (const auto freshness = nearest(layers, &NodeOptions::freshness)) {
    node.freshness = freshness->age;
    node.freshness_column = freshness->column;
  }
  for (const NodeOptions* layer : layers) {
    node.tests.insert(node.tests.end(), layer->tests.begin(), layer->tests.end());
    for (const auto& tag : layer->tags) {
      if (!contains_name(node.tags, tag)) node.tags.push_back(tag);
    }
  }
  name_tests(node.tests, diagnostics);
  for (const auto& sink : own.sinks) attempt(diagnostics, [&] { add_sink(node, sink); });
  attempt(diagnostics, [&] { choose_engine(node, layers, project.settings); });
  // An option that could not be read would be reported a second time, as missing.
  if (!node.malformed) check_own_options(node, own, diagnostics);
}

}  // namespace hw::project
