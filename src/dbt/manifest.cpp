#include "dbt/manifest.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "project/config_value.hpp"

namespace hw::dbt {
namespace {

const Code kUnreadable{"HW0701", "the dbt manifest cannot be read",
                       "The file is missing, cut short, or not a dbt manifest. dbt writes target/manifest.json at the "
                       "end of `dbt compile`, `dbt build` and `dbt docs generate`."};
const Code kUnknownVersion{
    "HW0702", "the dbt manifest's version is not known",
    "Headwater reads the manifests of dbt-core 1.5 and later, and of dbt 2: schema versions 9 to "
    "12, and 20. In another version the same keys may mean something else."};
const Code kNotCompiled{"HW0703", "the dbt manifest has no compiled SQL",
                        "Lineage is read from SQL with its Jinja rendered. `dbt parse` and `dbt ls` write a manifest "
                        "without it, and a command with `--select` compiles only the selected models. `dbt compile` "
                        "compiles them all, and `dbt docs generate` also writes catalog.json."};
const Code kBadCatalog{"HW0704", "catalog.json cannot be read",
                       "The catalog.json beside the manifest is cut short or is not dbt's, so it was left out. "
                       "Without it the columns of sources are unknown. `dbt docs generate` writes it."};

constexpr std::string_view kCompile =
    "run `dbt compile`, or `dbt docs generate` to have catalog.json too; in dbt 2, `dbt compile --write-catalog`";

using Json = simdjson::simdjson_result<simdjson::dom::element>;

std::string text_of(const Json& json) {
  simdjson::dom::element element;
  if (json.get(element) != simdjson::SUCCESS || element.is_null()) return "";
  return element.is_string() ? std::string(element.get_string().value_unsafe()) : simdjson::minify(element);
}

std::vector<Json> items_of(const Json& json) {
  std::vector<Json> items;
  simdjson::dom::array array;
  if (json.get(array) != simdjson::SUCCESS) return items;
  for (simdjson::dom::element item : array) items.emplace_back(simdjson::dom::element(item));
  return items;
}

std::vector<std::pair<std::string, Json>> entries_of(const Json& json) {
  std::vector<std::pair<std::string, Json>> entries;
  simdjson::dom::object object;
  if (json.get(object) != simdjson::SUCCESS) return entries;
  for (const auto [key, value] : object) entries.emplace_back(key, simdjson::dom::element(value));
  return entries;
}

std::vector<std::string> texts_of(const Json& json) {
  std::vector<std::string> texts;
  for (const Json& item : items_of(json)) texts.push_back(text_of(item));
  return texts;
}

void read_options(const Json& json, const std::string& prefix, Options& options) {
  for (const auto& [key, value] : entries_of(json)) {
    if (value.is_object()) {
      read_options(value, prefix + key + ".", options);
    } else if (!value.is_null()) {
      auto texts = value.is_array() ? texts_of(value) : std::vector{text_of(value)};
      if (!texts.empty()) options.values[prefix + key] = std::move(texts);
    }
  }
}

/// The document lives as long as `parser`.
Json parse_file(simdjson::dom::parser& parser, const fs::path& path) {
  std::string text = decode_text(read_file(path), path);
  const Json json = parser.parse(text);
  if (json.error() == simdjson::SUCCESS) return json;
  // Python writes these where YAML has `.nan` or `.inf`.
  for (const char* number : {": NaN", ": Infinity", ": -Infinity"}) text = replace_all(text, number, ": null");
  return parser.parse(text);
}

std::optional<NodeKind> kind_of(const std::string& type) {
  if (type == "model") return NodeKind::Model;
  if (type == "snapshot") return NodeKind::Snapshot;
  if (type == "seed") return NodeKind::Seed;
  if (type == "source") return NodeKind::Source;
  if (type == "test") return NodeKind::Test;
  return std::nullopt;
}

std::string unquoted(const std::string& name) {
  const bool quoted = name.size() > 2 && name.front() == name.back() && (name.front() == '"' || name.front() == '`');
  return quoted ? name.substr(1, name.size() - 2) : name;
}

std::vector<ListedColumn> documented_columns(const Json& json) {
  std::vector<ListedColumn> columns;
  for (const auto& [name, column] : entries_of(json)) {
    columns.push_back({unquoted(name), text_of(column["data_type"]), text_of(column["description"])});
    for (const Json& rule : items_of(column["constraints"]))
      columns.back().constraints.push_back(text_of(rule["type"]));
  }
  return columns;
}

Node read_node(const std::string& id, NodeKind kind, const Json& json) {
  Node node{.kind = kind,
            .id = id,
            .name = text_of(json["name"]),
            .package = text_of(json["package_name"]),
            .source_name = text_of(json["source_name"]),
            .version = text_of(json["version"]),
            .is_latest = text_of(json["version"]) == text_of(json["latest_version"]),
            .database = text_of(json["database"]),
            .schema = text_of(json["schema"]),
            .identifier = text_of(json[kind == NodeKind::Source ? "identifier" : "alias"]),
            .relation_name = text_of(json["relation_name"]),
            .path = replace_all(text_of(json["original_file_path"]), "\\", "/"),
            .root_path = text_of(json["root_path"]),
            .description = text_of(json["description"]),
            .tags = texts_of(json["tags"]),
            .is_python = text_of(json["language"]) == "python",
            .raw_code = text_of(json["raw_code"]),
            .documented = documented_columns(json["columns"]),
            .macros = texts_of(json["depends_on"]["macros"]),
            .has_table_constraints = !items_of(json["constraints"]).empty()};
  if (node.name.empty()) node.name = id;
  if (node.identifier.empty()) node.identifier = node.name;
  read_options(json["config"], "", node.config);
  if (std::string code = text_of(json["compiled_code"]); !trim(code).empty()) {
    std::ranges::replace(code, '\0', ' ');
    node.compiled = make_source("target/compiled/" + node.package + "/" + node.path, std::move(code));
  }
  const std::string space = text_of(json["test_metadata"]["namespace"]);
  node.test = (space.empty() ? "" : space + ".") + text_of(json["test_metadata"]["name"]);
  read_options(json["test_metadata"]["kwargs"], "", node.test_arguments);
  return node;
}

void check_version(const Json& root, const fs::path& path) {
  const std::string schema = text_of(root["metadata"]["dbt_schema_version"]);
  const std::size_t at = schema.rfind("/manifest/v");
  if (at == std::string::npos || !root["nodes"].is_object()) {
    throw Failure(kUnreadable, path.string() + " is not a dbt manifest", {},
                  "name the target/manifest.json that `dbt compile` writes");
  }
  const std::string version = split(schema.substr(at + std::string_view("/manifest/v").size()), '.').front();
  const std::int64_t number = parse_integer(version).value_or(0);
  if ((number >= 9 && number <= 12) || number == 20) return;
  throw Failure(kUnknownVersion,
                fmt::format("{} has schema version {}, from dbt {}", path.string(), version,
                            text_of(root["metadata"]["dbt_version"])),
                {},
                number < 9 ? "run `dbt compile` with dbt-core 1.5 or later"
                           : "upgrade Headwater, or run `dbt compile` with a dbt that writes version 12");
}

void read_nodes(const Json& root, Manifest& manifest) {
  std::map<std::string, Json> kept;
  for (const char* section : {"nodes", "sources"}) {
    for (const auto& [id, json] : entries_of(root[section])) {
      const std::string type = text_of(json["resource_type"]);
      if (text_of(json["config"]["enabled"]) == "false") continue;
      if (kind_of(type)) kept.emplace(id, json);
      if (type == "operation") manifest.others["operations"].push_back(text_of(json["name"]));
    }
  }
  std::map<std::string, std::size_t> index;
  for (const auto& [id, json] : kept) index.emplace(id, index.size());
  for (const auto& [id, json] : kept) {
    Node node = read_node(id, *kind_of(text_of(json["resource_type"])), json);
    for (const std::string& parent : texts_of(json["depends_on"]["nodes"])) {
      const auto found = index.find(parent);
      if (found == index.end() || parent == id || text_of(kept.at(parent)["resource_type"]) == "test") continue;
      if (std::ranges::count(node.depends_on, found->second) == 0) node.depends_on.push_back(found->second);
    }
    const auto attached = index.find(text_of(json["attached_node"]));
    if (attached != index.end() && std::ranges::count(node.depends_on, attached->second) > 0) {
      node.attached_to = attached->second;
    }
    manifest.nodes.push_back(std::move(node));
  }
  for (const auto& [id, json] : entries_of(root["macros"])) {
    if (id.starts_with("macro.dbt.") || id.starts_with("macro.dbt_" + manifest.warehouse.adapter + ".")) continue;
    manifest.macros[id] = {text_of(json["macro_sql"]), texts_of(json["depends_on"]["macros"])};
  }
  for (const char* section : {"unit_tests", "exposures", "metrics", "semantic_models", "functions"}) {
    for (const auto& [id, json] : entries_of(root[section])) manifest.others[section].push_back(text_of(json["name"]));
  }
}

void check_compiled(Manifest& manifest) {
  std::vector<std::string> lacking;
  std::int64_t models = 0;
  for (const Node& node : manifest.nodes) {
    if (!node.is_query() || node.is_python) continue;
    ++models;
    if (!node.compiled) lacking.push_back(node.name);
  }
  if (lacking.empty()) return;
  const auto count = static_cast<std::int64_t>(lacking.size());
  if (count == models) {
    throw Failure(kNotCompiled, manifest.path.string() + " has no compiled SQL", {}, std::string(kCompile));
  }
  manifest.diagnostics.push_back(
      warning(kNotCompiled,
              fmt::format("{} of {} lack compiled SQL, such as `{}`", count, count_of(models, "model"), lacking[0]), {},
              "run `dbt compile` without `--select`"));
}

std::vector<ListedColumn> cataloged_columns(const Json& table, const Warehouse& warehouse) {
  std::multimap<std::int64_t, ListedColumn> ordered;
  for (const auto& [name, column] : entries_of(table["columns"])) {
    // BigQuery lists a struct's fields beside its columns.
    if (warehouse.adapter == "bigquery" && name.find('.') != std::string::npos) continue;
    ordered.emplace(parse_integer(text_of(column["index"])).value_or(0),
                    ListedColumn{name, text_of(column["type"]), text_of(column["comment"])});
  }
  std::vector<ListedColumn> columns;
  for (auto& [index, column] : ordered) columns.push_back(std::move(column));
  return columns;
}

void read_catalog(simdjson::dom::parser& parser, Manifest& manifest) {
  const fs::path path = manifest.path.parent_path() / "catalog.json";
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return;
  const Json root = parse_file(parser, path);
  if (!root["nodes"].is_object()) {
    manifest.diagnostics.push_back(warning(kBadCatalog, path.string() + " is not a whole dbt catalog, and is left out",
                                           {}, "run `dbt docs generate`"));
    return;
  }
  for (const char* section : {"nodes", "sources"}) {
    for (const auto& [id, table] : entries_of(root[section])) {
      const auto node = std::ranges::lower_bound(manifest.nodes, id, {}, &Node::id);
      if (node == manifest.nodes.end() || node->id != id) continue;
      if (auto columns = cataloged_columns(table, manifest.warehouse); !columns.empty())
        node->cataloged = std::move(columns);
    }
  }
}

/// Where dbt writes, from the folder of a dbt project.
fs::path target_path(const fs::path& root) {
  if (const char* given = std::getenv("DBT_TARGET_PATH"); given != nullptr && *given != '\0') return given;
  Diagnostics repeated_keys;
  const project::ConfigValue settings =
      project::parse_yaml(decode_source("dbt_project.yml", read_file(root / "dbt_project.yml")), repeated_keys);
  const project::ConfigValue* path = settings.find("target-path");
  if (path == nullptr || path->text.empty()) return "target";
  if (path->text.find("{{") == std::string::npos) return path->text;
  throw Failure(kUnreadable, "only dbt can render this `target-path`", path->span, "name the manifest.json itself");
}

}  // namespace

std::vector<std::string> Options::list(std::string_view key) const {
  const auto found = values.find(key);
  return found == values.end() ? std::vector<std::string>{} : found->second;
}

std::string Options::text(std::string_view key) const { return join(list(key), ", "); }

std::map<std::string, std::string> Options::under(std::string_view key) const {
  const std::string prefix = std::string(key) + ".";
  std::map<std::string, std::string> entries;
  for (const auto& [name, value] : values) {
    if (name.starts_with(prefix)) entries.emplace(name.substr(prefix.size()), join(value, ", "));
  }
  return entries;
}

fs::path manifest_path(const fs::path& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return path;
  return (fs::exists(path / "dbt_project.yml", unreadable) ? path / target_path(path) : path) / "manifest.json";
}

Manifest read_manifest(const fs::path& path) {
  std::error_code unreadable;
  Manifest manifest{.path = manifest_path(path)};
  if (!fs::exists(manifest.path, unreadable)) {
    throw Failure(kUnreadable, "there is no file " + manifest.path.string(), {}, std::string(kCompile));
  }
  if (const auto size = fs::file_size(manifest.path, unreadable);
      !unreadable && size > simdjson::SIMDJSON_MAXSIZE_BYTES) {
    throw Failure(kUnreadable, manifest.path.string() + " is larger than 4 GB");
  }
  simdjson::dom::parser parser;
  const Json root = parse_file(parser, manifest.path);
  if (root.error() == simdjson::DEPTH_ERROR) {
    throw Failure(kUnreadable, manifest.path.string() + " nests more than 1,024 deep");
  }
  if (root.error() != simdjson::SUCCESS) {
    throw Failure(kUnreadable, manifest.path.string() + " is cut short, or is not JSON", {},
                  "run `dbt compile` to write it again, and let it finish");
  }
  check_version(root, manifest.path);
  manifest.project = text_of(root["metadata"]["project_name"]);
  manifest.warehouse = warehouse_of(text_of(root["metadata"]["adapter_type"]));
  manifest.is_for_builds = text_of(root["metadata"]["env"]["generated_by"]) == "headwater";
  read_nodes(root, manifest);
  // dbt 1.5 does not record the project's name.
  if (manifest.project.empty()) manifest.project = manifest.nodes.empty() ? "dbt" : manifest.nodes.front().package;
  check_compiled(manifest);
  read_catalog(parser, manifest);
  return manifest;
}

std::optional<std::string> column_named(const std::string& text) {
  const std::string quoted = replace_all(text, "`", "\"");
  const auto tokens = duck::tokenize(quoted);
  return tokens.size() == 1 && tokens[0].is_name() ? std::optional(tokens[0].value()) : std::nullopt;
}

std::string snapshot_column(const Node& snapshot, const std::string& standard_name) {
  const std::string name = snapshot.config.text("snapshot_meta_column_names." + standard_name);
  return name.empty() ? standard_name : name;
}

}  // namespace hw::dbt
