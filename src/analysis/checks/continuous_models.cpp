#include "analysis/checks/continuous_models.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/checks/engine_models.hpp"
#include "analysis/compile/logic.hpp"
#include "base/text.hpp"
#include "engines/flink/settings.hpp"
#include "project/config_reader.hpp"

namespace hw::analysis {
namespace {

namespace flink = engines::flink;

const Code kNotOnFlink{
    "HW2100", "a continuous model uses what Flink cannot run",
    "A continuous model is still DuckDB's SQL, and its sink must hold DuckDB's rows. So it may use only the types, "
    "operators and functions that are tested to agree on both engines. The manual's page on continuous models lists "
    "them."};

const Code kNotAJob{"HW2101", "a continuous model is not set up as a job",
                    "A continuous model runs on an engine of `type: flink`, which runs nothing else. It reads Kafka "
                    "sources that declare their columns, and writes one Kafka sink."};

const Code kNeedsKey{
    "HW2102", "a continuous model's sink needs a key that is unique",
    "Where a later message can change a row, as under GROUP BY, the sink needs `mode=merge` and a key. "
    "A job cannot see that two rows share a key, so the query must prove that none do: the key holds "
    "the columns of its GROUP BY, the `key` of a `latest` source, or `_partition` and `_offset`."};

const Code kHasNoTable{"HW2103", "a continuous model has no table",
                       "Its rows go to its sink alone, so no model or data test can read them, and they have no age. "
                       "Declare the sink's topic as a source, with `latest: true` where it has a key, and use that."};

constexpr std::size_t kLongestTopic = 249;

bool is_streamed(const project::Node& node) { return node.write.traits().is_streamed(); }

/// Where the model's text names a table.
Span mention_of(const project::Node& node, const RelationName& table, const Analysis& analysis) {
  if (!std::holds_alternative<project::SqlModel>(node.body) || !node.span.file || node.late) return node.span;
  engines::Unsupported named("");
  named.word = table.table;
  Span span = node.span;
  Diagnostics reported_already;
  project::attempt(reported_already, [&] {
    span = place_of(node, named, &analysis.compiler->compile(node, analysis_variables(node)).statements.back());
  });
  return span;
}

class JobCheck {
 public:
  JobCheck(const project::Project& project, const Analysis& analysis, NodeId id)
      : project_(project), analysis_(analysis), id_(id), node_(project.nodes[id]), analysed_(analysis.nodes[id]) {}

  /// Throws a Failure.
  std::optional<ContinuousModel> run(ScriptAnalyser& scripts) const {
    check_engine();
    flink::Model model{.assignments = analysed_.assignments, .sink = sink(), .timezone = project_.settings.timezone};
    for (const NodeId input : analysed_.inputs) model.topics.push_back(topic_of(input));
    // The order of nodes changes as others come and go, and the job must not.
    std::ranges::sort(model.topics, {}, [](const flink::Topic& topic) { return topic.source.key(); });
    if (analysed_.depends_on_data) throw Failure(kNotOnFlink, refusal("a PIVOT with no IN list"), node_.span);
    const auto lacks = [&](const std::string& name) { return find_column(analysed_.columns, name) == nullptr; };
    if (!analysed_.binding || model.assignments.empty() || std::ranges::any_of(model.sink.key, lacks))
      return std::nullopt;
    model.query_columns = column_names(analysed_.binding->columns);
    flink::Query query = translate(model, scripts);
    check_key(model.sink, query);
    return ContinuousModel{std::move(model), std::move(query)};
  }

 private:
  [[nodiscard]] std::string refusal(const std::string& construct) const {
    return fmt::format("{} cannot run on `{}`: it uses {}", node_.name.str(), node_.engine->value, construct);
  }

  void check_engine() const {
    if (node_.engine && flink::is_flink(project_.settings.engines.at(node_.engine->value))) return;
    throw Failure(kNotAJob, fmt::format("{} is continuous, so it needs a Flink engine", node_.name.str()),
                  node_.engine ? node_.engine->span : node_.write.strategy.span,
                  "add `-- @engine NAME`, and `NAME: {type: flink, url: ...}` under `engines:`");
  }

  [[nodiscard]] bool is_kafka(const std::string& connection) const {
    const auto found = project_.settings.connections.find(connection);
    if (found == project_.settings.connections.end() || found->second.connector.value != "kafka") return false;
    flink::check_kafka_options(found->second);
    return true;
  }

  /// Flink would take `a;b` for two topics.
  static void check_topic_name(const std::string& name, const Span& span) {
    const auto is_legal = [](unsigned char c) {
      return (c < 128 && std::isalnum(c) != 0) || c == '.' || c == '_' || c == '-';
    };
    if (!name.empty() && name.size() <= kLongestTopic && std::ranges::all_of(name, is_legal)) return;
    throw Failure(kNotAJob, fmt::format("`{}` is not the name of a Kafka topic", name), span,
                  "use ASCII letters, digits, `.`, `_` and `-`");
  }

  [[nodiscard]] project::SinkSpec sink() const {
    const auto& sinks = node_.sinks;
    if (sinks.size() != 1 || !is_kafka(sinks[0].connection)) {
      throw Failure(kNotAJob, fmt::format("{} is continuous, so it needs one sink, on Kafka", node_.name.str()),
                    sinks.empty() ? node_.write.strategy.span : sinks.back().span,
                    "write `-- @sink CONNECTION TOPIC mode=append`, or `mode=merge key=COLUMN`");
    }
    check_topic_name(sinks[0].entity, sinks[0].span);
    for (NodeId other = 0; other < id_; ++other) {
      const project::Node& earlier = project_.nodes[other];
      if (!is_streamed(earlier) || earlier.sinks.empty()) continue;
      if (earlier.sinks[0].entity != sinks[0].entity || earlier.sinks[0].connection == sinks[0].connection) continue;
      throw Failure(kNotAJob, fmt::format("{} has a topic `{}` for its sink too", earlier.name.str(), sinks[0].entity),
                    sinks[0].span, "a job is known by the name of its topic: rename one");
    }
    return sinks[0];
  }

  [[nodiscard]] flink::Topic topic_of(NodeId input) const {
    const project::Node& read = project_.nodes[input];
    const auto refuse = [&](const std::string& problem, const std::string& help) {
      return Failure(kNotAJob, fmt::format("{} is continuous, but {} {}", node_.name.str(), read.name.str(), problem),
                     mention_of(node_, read.name, analysis_), help);
    };
    const auto* source = std::get_if<project::Source>(&read.body);
    const project::ConfigValue* name = source != nullptr ? source->options.find("topic") : nullptr;
    if (name == nullptr || !is_kafka(source->connection.value))
      throw refuse("is not a Kafka source",
                   "send its rows to a topic with `@sink`, and declare that topic as a source");
    if (!read.write.contract) throw refuse("does not declare its columns", "add `columns:` to the source");
    const auto* append = std::get_if<project::strategy::Append>(&read.write.strategy.value);
    const project::ConfigValue* latest = source->options.find("latest");
    flink::Topic topic{read.name, source->connection.value, project::expand_environment(*name),
                       read.write.contract->columns, latest != nullptr && project::boolean_of(*latest, "`latest`")};
    const bool is_plain_log = append != nullptr && !append->cursor && append->key.empty() && !topic.is_latest;
    if (read.write.keep || !read.write.renamed_columns.empty() ||
        (!is_plain_log && !std::holds_alternative<project::strategy::Table>(read.write.strategy.value))) {
      throw refuse("is neither all of a topic's messages nor the latest of each key",
                   "read a source that is a plain `table` or `append`, or has `latest: true`");
    }
    if (const project::ConfigValue* format = source->options.find("key_format");
        format != nullptr && format->text != "text")
      throw refuse("has binary keys", "read a source without `key_format` and `key`");
    check_topic_name(topic.name, name->span);
    if (topic.name == node_.sinks[0].entity && topic.connection == node_.sinks[0].connection)
      throw refuse("is its own sink", "write to another topic");
    for (const auto& column : topic.columns) {
      const auto given = flink::own_type(column.name);
      if (!given || column.type.id == TypeId::Blob ||
          weakest_mode(*given, column.type).value_or(CastMode::Explicit) <= read.write.cast)
        continue;
      throw refuse(fmt::format("declares `{}` as {}, and a message's is {}", column.name, to_string(column.type),
                               to_string(*given)),
                   "declare it so, or set `cast: assign` on the source");
    }
    return topic;
  }

  flink::Query translate(const flink::Model& model, ScriptAnalyser& scripts) const {
    const Script script = analysis_.compiler->compile(node_, analysis_variables(node_));
    const MappedSql& query = script.statements.back();
    try {
      if (!analysed_.binding->files.empty())
        throw engines::Unsupported("the file " + analysed_.binding->files[0].name, "send its rows to a topic");
      std::vector<duck::Sql> setup;
      for (const auto& macro : script.macros) setup.push_back(macro.sql());
      for (const auto& statement : script.statements) setup.push_back(statement.sql());
      setup.pop_back();
      scripts.add_tables(analysed_.inputs);
      scripts.scratch().create_pending();
      flink::Query result = flink::translate(scripts.scratch().connection(), model, setup, query.sql());
      if (is_volatile(analysed_.binding->facts))
        throw engines::Unsupported("a function whose value changes between runs");
      return result;
    } catch (engines::Unsupported& problem) {
      if (script.statements.size() > 1) problem.offset.reset();
      throw Failure(
          kNotOnFlink, refusal(problem.construct), place_of(node_, problem, &query),
          problem.help.empty() ? "leave that to a model which loads the sink's topic into the lake" : problem.help);
    } catch (const duck::QueryFailure& failure) {
      throw Failure(to_diagnostic(failure, query.span_at(0)));
    }
  }

  void check_key(const project::SinkSpec& sink, const flink::Query& query) const {
    const bool merges = sink.mode == project::SinkMode::Merge;
    if (merges ? query.has_unique_key : !query.updates) return;
    throw Failure(
        kNeedsKey,
        merges ? fmt::format("nothing proves that {} has one row for each {}", node_.name.str(), quoted_list(sink.key))
               : fmt::format("a later message can change a row of {}, so its sink needs a key", node_.name.str()),
        sink.span,
        query.unique_columns.empty()
            ? "end the query with a GROUP BY, and give the sink `mode=merge` with those columns as its `key=`"
            : fmt::format("write `mode=merge key={}`", join(query.unique_columns, ",")));
  }

  const project::Project& project_;
  const Analysis& analysis_;
  NodeId id_;
  const project::Node& node_;
  const NodeAnalysis& analysed_;
};

Diagnostic has_no_table(const project::Node& model, std::string_view what, const Span& span) {
  return error(kHasNoTable, fmt::format("{} is continuous, so it has no table {}", model.name.str(), what), span,
               "declare its sink's topic as a source, with `latest: true` where it has a key, and use that");
}

}  // namespace

void check_continuous(const project::Project& project, NodeId id, ScriptAnalyser& scripts, Analysis& analysis) {
  const project::Node& node = project.nodes[id];
  Diagnostics& diagnostics = analysis.nodes[id].diagnostics;
  const std::size_t before = diagnostics.size();
  for (const NodeId input : analysis.nodes[id].inputs) {
    const project::Node& read = project.nodes[input];
    if (is_streamed(read)) diagnostics.push_back(has_no_table(read, "to read", mention_of(node, read.name, analysis)));
  }
  if (!is_streamed(node)) {
    if (!node.engine || !flink::is_flink(project.settings.engines.at(node.engine->value))) return;
    return diagnostics.push_back(error(
        kNotAJob, fmt::format("{} is not continuous, so it cannot run on `{}`", node.name.str(), node.engine->value),
        node.engine->span, "add `-- @materialize continuous`, or write `-- @engine duckdb`"));
  }
  if (diagnostics.size() == before && !node.malformed)
    project::attempt(diagnostics, [&] { JobCheck(project, analysis, id).run(scripts); });
  for (const auto& test : analysis.tests) {
    if (std::ranges::count(test.reads, id) > 0) diagnostics.push_back(has_no_table(node, "to test", test.span));
  }
  if (node.freshness) diagnostics.push_back(has_no_table(node, "for `freshness`", node.write.strategy.span));
}

std::optional<ContinuousModel> translate_continuous(const project::Project& project, const Analysis& analysis,
                                                    NodeId id) {
  const BindingCache none;
  ScriptAnalyser scripts(project, analysis, none, std::nullopt);
  return JobCheck(project, analysis, id).run(scripts);
}

}  // namespace hw::analysis
