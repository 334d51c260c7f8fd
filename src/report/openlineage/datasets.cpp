#include "report/openlineage/datasets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/databases/login.hpp"
#include "connect/registry.hpp"
#include "lake/location.hpp"

namespace hw::report::openlineage {
namespace {

using connect::Options;

/// A file or an object: `path` is a URL, or else relative to `root`, which may be one.
Dataset at_path(const std::string& root, const std::string& path) {
  const bool stands_alone = path.find("://") != std::string::npos || path.starts_with('/');
  std::string whole = stands_alone ? path : root + "/" + path;
  std::string space = "file";
  const auto scheme = whole.find("://");
  if (scheme != std::string::npos) {
    const auto slash = std::min(whole.find('/', scheme + 3), whole.size());
    space = whole.substr(0, slash);
    whole = std::filesystem::path(whole.substr(slash, whole.find('?') - slash)).relative_path();
  }
  std::string name = std::filesystem::path(whole).lexically_normal();
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  return {space, name};
}

std::string server_of(const Options& login, const char* default_port) {
  const std::string host = login.value("host", "localhost");
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]",
                     login.value("port", default_port));
}

/// `table`, with `schema` before it unless it names its own.
std::string qualified(const std::string& schema, const std::string& table) {
  const auto parts = parse_dotted(table).value_or(std::vector{table});
  return parts.size() == 1 ? schema + "." + parts[0] : join(parts, ".");
}

std::string postgres_database(const Options& login) { return login.value("database", login.value("user", "")); }

std::optional<Dataset> by_convention(const connect::ConnectorInfo& info, const Options& options,
                                     const std::string& entity) {
  const auto login = [&](const std::vector<std::string>& schemes) {
    return connect::databases::login_of(options, schemes, info.connection_options);
  };
  if (info.name == "postgres") {
    const Options server = login({"postgres", "postgresql"});
    return Dataset{"postgres://" + server_of(server, "5432"),
                   postgres_database(server) + "." + qualified("public", entity)};
  }
  if (info.name == "mysql") {
    const Options server = login({"mysql", "mariadb"});
    return Dataset{"mysql://" + server_of(server, "3306"), qualified(server.value("database", ""), entity)};
  }
  if (info.name == "sqlite" || info.name == "duckdb") {
    return Dataset{info.name + "://" + options.value("path", ""), qualified("main", entity)};
  }
  if (info.name == "kafka" && !options.value("brokers", Options::array()).empty()) {
    return Dataset{"kafka://" + split(options.at("brokers").front().get<std::string>(), ',').front(), entity};
  }
  if (info.name == "files" || info.name == "delta") {
    return at_path(options.value("root", ""), entity.substr(0, entity.find("/{")));
  }
  return std::nullopt;
}

std::string lake_space(const project::Project& project) {
  const lake::Catalog catalog = lake::catalog_of(project);
  if (const auto* file = std::get_if<std::filesystem::path>(&catalog)) return "ducklake://" + file->string();
  // libpq takes more parameters than a connection does.
  const std::string& url = std::get<lake::PostgresCatalog>(catalog).url;
  const Options server =
      connect::databases::login_of({{"url", url.substr(0, url.find('?'))}}, {"postgres", "postgresql"}, {});
  return fmt::format("ducklake://{}/{}", server_of(server, "5432"), postgres_database(server));
}

}  // namespace

Datasets::Datasets(const project::Project& project, const std::optional<std::string>& table_space)
    : project_(&project), table_space_(table_space ? *table_space : lake_space(project)) {}

std::vector<Dataset> Datasets::of(const std::string& name, const lineage::Relation* relation) const {
  if (project_ == nullptr || relation == nullptr || !relation->is_implied || relation->kind != "source") {
    return {{table_space_, name}};
  }
  std::vector<Dataset> files;
  for (const auto& path : split(replace_all(name, ", ", "\n"), '\n')) files.push_back(at_path(project_->root, path));
  return files;
}

const project::Node* Datasets::node_of(const lineage::Relation& relation) const {
  const auto name = project_ != nullptr ? parse_relation_name(relation.name) : std::nullopt;
  const auto id = name ? project_->find(*name) : std::nullopt;
  return id ? &project_->nodes[*id] : nullptr;
}

Dataset Datasets::entity(const std::string& connection, const std::string& name) const {
  const auto& spec = connect::find_connection(*project_, connection, {});
  const connect::ConnectorInfo info = connect::connector_type(*project_, spec).info;
  // No password is needed to say where a table is, so its variable need not be set.
  project::ConfigValue written = spec.options;
  std::vector<connect::OptionSpec> wanted = info.connection_options;
  std::erase_if(wanted, [](const connect::OptionSpec& option) {
    return !contains_name({"url", "host", "port", "database", "user", "path", "root", "brokers"}, option.name);
  });
  std::erase_if(written.entries, [&](const project::ConfigEntry& entry) {
    return std::ranges::find(wanted, entry.key.value, &connect::OptionSpec::name) == wanted.end();
  });
  return by_convention(info, connect::resolve_options(written, wanted, project_->root), name)
      .value_or(Dataset{info.name + "://" + connection, name});
}

std::vector<Dataset> Datasets::origins(const lineage::Relation& relation) const {
  const project::Node* node = node_of(relation);
  if (node == nullptr) return {};
  if (const auto* seed = std::get_if<project::Seed>(&node->body)) return {at_path(project_->root, seed->path)};
  const auto* source = std::get_if<project::Source>(&node->body);
  if (source == nullptr) return {};
  const auto& spec = connect::find_connection(*project_, source->connection.value, source->connection.span);
  const auto* named = source->options.find(connect::connector_type(*project_, spec).info.entity_option);
  std::vector<Dataset> found;
  if (named == nullptr) return found;
  for (const auto& item : named->kind == project::ConfigValue::Kind::List ? named->items : std::vector{*named}) {
    found.push_back(entity(source->connection.value, project::expand_environment(item)));
  }
  return found;
}

std::vector<Dataset> Datasets::destinations(const lineage::Relation& relation) const {
  const project::Node* node = node_of(relation);
  std::vector<Dataset> found;
  if (node == nullptr || !project_->settings.target.sinks) return found;
  for (const auto& sink : node->sinks) found.push_back(entity(sink.connection, sink.entity));
  return found;
}

}  // namespace hw::report::openlineage
