#include "project/dbt/nodes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/lexer.hpp"
#include "project/config_reader.hpp"
#include "project/dbt/plain.hpp"
#include "project/discovery.hpp"
#include "project/node_options.hpp"

namespace hw::project::dbt {
namespace {

std::string spell_in_dbt(std::string_view name, std::string_view value) {
  if (name == "on_schema_change")
    return fmt::format("`on_schema_change='{}'`", value == "add" ? "append_new_columns" : "sync_all_columns");
  return fmt::format("`-- @{} {}`", name, value);
}

std::vector<RelationName> relations_of(const Json& names) {
  std::vector<RelationName> all;
  for (const Json& name : names) all.push_back(relation_of(name));
  return all;
}

Strategy strategy_of(const Json& write, const Settings& settings) {
  const std::string name = write.at("strategy");
  if (name == "view") return strategy::View{};
  if (name == "incremental") return strategy::Incremental{};
  if (name == "applied") return strategy::Applied{write.at("key").get<Names>()};
  if (name == "snapshot") return strategy::Snapshot{write.at("key").get<Names>()};
  if (name != "windowed") return strategy::Table{};
  return strategy::Windowed{.grain = static_cast<strategy::Grain>(write.at("grain").get<int>()),
                            .column = write.at("column"),
                            .start = write.at("start"),
                            .timezone = write.value("timezone", settings.timezone),
                            .lookback = std::chrono::seconds(write.at("lookback").get<std::int64_t>())};
}

Columns columns_of(const Json& columns, const Span& span) {
  Columns all;
  try {
    for (const Json& column : columns)
      all.push_back({column.at(0), parse_type(column.at(1).get<std::string>()), column.at(2)});
  } catch (const Failure& failure) {
    throw Failure(hw::to_diagnostic(failure, span));
  }
  return all;
}

void read_write_options(const Json& write, const Settings& settings, Node& node) {
  static const std::map<std::string, OnSchemaChange> kPolicies{{"ignore", OnSchemaChange::Ignore},
                                                               {"fail", OnSchemaChange::Fail},
                                                               {"append_new_columns", OnSchemaChange::Add},
                                                               {"sync_all_columns", OnSchemaChange::Sync}};
  WriteOptions& options = node.write;
  options.strategy = {strategy_of(write, settings), node.span};
  options.as_in_duckdb = true;
  options.on_schema_change = kPolicies.at(write.value("on_schema_change", "fail"));
  if (!keeps_rows(options.strategy.value)) options.on_logic_change = OnLogicChange::Rebuild;
  if (const Json refresh = write.value("full_refresh", Json()); !refresh.is_null())
    options.refresh = refresh.get<bool>() ? Refresh::Always : Refresh::Never;
  if (write.contains("contract")) {
    options.contract = {columns_of(write["contract"], node.span),
                        std::vector<Span>(write["contract"].size(), node.span)};
  }
  for (const Json& constraint : write.value("constraints", Json::array())) {
    TestSpec spec{.name = constraint.at("name"), .span = node.span};
    if (constraint.contains("unique")) {
      spec.kind = test::Unique{constraint["unique"].get<Names>()};
    } else {
      spec.kind = test::Expression{constraint.at("check"), node.span};
    }
    node.tests.push_back(std::move(spec));
  }
}

/// A dbt model's comments may hold anything, so they are annotations only where one of them is unmistakably that.
bool is_annotated(const SourceFile& file) {
  static const Names kSigns = {"-- @materialize ", "-- @partitioned ", "-- @sink ", "-- @test ", "-- @renamed_"};
  for (std::string_view rest = trim(file.text); rest.starts_with("--");) {
    if (std::ranges::any_of(kSigns, [&](const std::string& sign) { return rest.starts_with(sign); })) return true;
    rest = trim(rest.substr(std::min(rest.find('\n'), rest.size())));
  }
  return false;
}

}  // namespace

Span NodeReader::span_of(const Json& item) {
  const std::string path = item.at("path");
  SourcePtr& file = files_[path];
  if (!file)
    file = item.contains("seed") || has_extension(path, ".csv") ? make_source(path, "") : project_.files->read(path);
  const std::size_t offset = std::min(item.at("offset").get<std::size_t>(), file->text.size());
  return {file, offset, std::min(item.at("length").get<std::size_t>(), file->text.size() - offset)};
}

bool NodeReader::read_body(const Json& item, Node& node) {
  if (item.contains("plain")) {
    auto plain = render_plain(node.span.file, session_->names);
    if (!plain || plain->config != item["plain"].get_ref<const std::string&>()) return false;
    node.body = SqlModel{std::move(plain->text)};
    node.after = std::move(plain->reads);
    return true;
  }
  if (item.contains("late")) {
    node.late = late_template(session_, item.at("id"), node.span.file, item["late"].get<std::string>());
  } else if (item.contains("rendered")) {
    Rendering rendering = session_->rendering(item["rendered"], node.span.file);
    node.body = SqlModel{std::move(rendering.text)};
    node.statements = std::move(rendering.statements);
    node.opaque = std::move(rendering.opaque);
    append(node.diagnostics, rendering.warnings);
  }
  if (item.contains("seed")) {
    Seed seed{.path = item.at("path")};
    seed.typed = {columns_of(item["seed"].at("columns"), node.span), item["seed"].at("delimiter")};
    node.body = std::move(seed);
  } else if (item.contains("source")) {
    ConfigValue table{.kind = ConfigValue::Kind::Scalar, .text = item["source"].at("table"), .span = node.span};
    node.body = Source{{item["source"].at("connection"), node.span},
                       {.kind = ConfigValue::Kind::Map, .entries = {{{"table", node.span}, table}}, .span = node.span}};
  }
  return true;
}

void NodeReader::read_annotations_of(Node& node) const {
  if (!node.span.file->path.ends_with(".sql") || !is_annotated(*node.span.file)) return;
  const NodeOptions own = read_annotations(node.span.file, InSql, node.diagnostics);
  Node annotated{.name = node.name, .span = node.span};
  apply_options(annotated, own, project_, node.diagnostics);
  if (own.materialize || own.partitioned) {
    annotated.write.as_in_duckdb = true;
    if (!annotated.write.contract) annotated.write.contract = node.write.contract;
    node.write = annotated.write;
    node.spell = nullptr;
  }
  node.write.renamed_from = annotated.write.renamed_from;
  node.write.renamed_columns = annotated.write.renamed_columns;
  node.sinks = annotated.sinks;
  node.tests.insert(node.tests.end(), annotated.tests.begin(), annotated.tests.end());
  node.tags.insert(node.tags.end(), annotated.tags.begin(), annotated.tags.end());
  node.declared_lineage = annotated.declared_lineage;
  node.freshness = annotated.freshness;
  node.freshness_column = annotated.freshness_column;
}

std::optional<Node> NodeReader::node(const Json& item) {
  Node node{.name = relation_of(item.at("name")), .span = span_of(item), .description = item.at("description")};
  node.body = SqlModel{MappedText(node.span.file, {})};
  item.at("tags").get_to(node.tags);
  item.at("labels").get_to(node.labels);
  for (const auto& [column, text] : item.at("docs").items()) node.docs.push_back({column, text});
  for (const Json& problem : item.at("problems")) node.diagnostics.push_back(to_diagnostic(problem, *project_.files));
  node.after = relations_of(item.at("after"));
  node.fails_alone = true;
  node.comes_with_readers = item.at("comes_with_readers");
  node.spell = spell_in_dbt;
  if (item.contains("freshness")) {
    node.freshness = std::chrono::seconds(item["freshness"].at(0).get<std::int64_t>());
    node.freshness_column = {item["freshness"].at(1), node.span};
  }
  bool is_current = true;
  attempt(node.diagnostics, [&] {
    read_write_options(item.at("write"), project_.settings, node);
    is_current = read_body(item, node);
    read_annotations_of(node);
  });
  return is_current ? std::optional(std::move(node)) : std::nullopt;
}

SqlTest NodeReader::test(const Json& item) {
  RenderedTest test{.span = span_of(item), .reads = relations_of(item.at("after")), .is_unit = item.at("is_unit")};
  item.at("labels").get_to(test.labels);
  for (const Json& problem : item.at("problems")) test.diagnostics.push_back(to_diagnostic(problem, *project_.files));
  if (!item.at("owner").is_null()) test.owner = relation_of(item["owner"]);
  if (const Json& limits = item.at("thresholds"); !limits.is_null())
    test.thresholds = {limits.at(0), limits.at(1), limits.at(2)};
  std::string text;
  if (item.contains("late")) test.late = late_template(session_, item.at("id"), test.span.file, "");
  if (item.contains("rendered")) text = session_->rendering(item["rendered"], test.span.file).text.text();
  const SourcePtr script = make_source(test.span.file->path, std::move(text));
  return {item.at("name"), script, item.at("severity") == "warn" ? Severity::Warning : Severity::Error,
          std::make_shared<const RenderedTest>(std::move(test))};
}

}  // namespace hw::project::dbt
