#include "project/project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/files.hpp"
#include "base/text.hpp"
#include "project/config_reader.hpp"
#include "project/dbt/front_end.hpp"
#include "project/discovery.hpp"
#include "project/files.hpp"
#include "project/node_options.hpp"
#include "project/recorded_schemas.hpp"
#include "project/settings_reader.hpp"

namespace hw::project {
namespace {

const Code kSameName{"HW0031", "two things have one name",
                     "Each table is built by one model, seed or source, and names ignore case. Only the first folder "
                     "under models/ or seeds/ is part of a name. An scd2 table also takes the name NAME_current. "
                     "Rename a file, or give a model another name with `@name schema.table`."};

const Code kReservedSchema{"HW0032", "a schema's name is reserved",
                           "Headwater keeps its records in _headwater and attaches the lake as _lake. DuckDB uses "
                           "information_schema, pg_catalog, temp, memory and system. Choose another folder or @name."};

const Code kNothingThere{"HW0033", "a setting names a file or folder that is not there",
                         "A key of `defaults:` is a folder at or under models, seeds or sources. A key of `seeds:` is "
                         "the name of a seed: raw.zips for seeds/raw/zips.csv."};

const Code kBadRename{"HW0034", "@renamed_from names a table that is still in use",
                      "A rename moves the old table's rows and history to one new name. So nothing may still build the "
                      "old name, and only one table may claim it."};

constexpr const char* kProjectFile = "headwater.yml";

using Kind = ConfigValue::Kind;

template <class Read>
void each_entry(const ConfigValue& file, std::string_view key, Diagnostics& diagnostics, Read read) {
  const ConfigValue* section = file.find(key);
  if (section == nullptr) return;
  attempt(diagnostics, [&] {
    for (const auto& entry : entries_of(*section, fmt::format("`{}`", key))) attempt(diagnostics, [&] { read(entry); });
  });
}

RelationName name_of(const Word& key) {
  if (const auto name = parse_relation_name(key.value)) return *name;
  throw Failure(kBadValue, fmt::format("`{}` is not a table's name", key.value), key.span,
                "write schema.table, with double quotes around a part that holds a dot");
}

/// Runs `read`, and marks `node` if it throws or reports anything.
template <class Read>
void read_into(Node& node, Diagnostics& diagnostics, Read read) {
  const std::size_t before = diagnostics.size();
  attempt(diagnostics, read);
  node.malformed = node.malformed || diagnostics.size() > before;
}

std::string folder_suggestion(const fs::path& root, const fs::path& folder) {
  std::vector<std::string> siblings;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(root / folder.parent_path(), ignored)) {
    if (entry.is_directory(ignored)) siblings.push_back(folder.parent_path() / entry.path().filename());
  }
  std::ranges::sort(siblings);
  return did_you_mean(folder.string(), siblings, "create the folder, or remove these defaults");
}

class Loader {
 public:
  /// `claimed` are the folders of a dbt project, each with a slash at its end.
  Loader(Project& project, const ConfigValue& file, Names claimed)
      : project_(project), file_(file), claimed_(std::move(claimed)) {}

  void load() {
    read_defaults();
    for (const auto& path : files("models", model_extensions())) add_model(path);
    add_seeds();
    add_sources();
    if (project_.front_end) add_dbt_nodes();
    index_nodes();
    check_implied_names();
    for_each_source("macros", {".sql"}, [&](const SourcePtr& file) { project_.macro_files.push_back(file); });
    for_each_source("tests", {".yml", ".yaml"},
                    [&](const SourcePtr& file) { project_.unit_test_files.push_back(file); });
    add_sql_tests();
    if (project_.files->has(kRecordedSchemasFile)) {
      attempt(diagnostics_, [&] {
        project_.recorded = parse_recorded_schemas(project_.files->read(kRecordedSchemasFile), diagnostics_);
      });
    }
  }

 private:
  std::vector<std::string> files(const std::string& folder, const std::vector<std::string>& extensions) {
    const auto is_claimed = [&](const std::string& path) {
      return std::ranges::any_of(claimed_, [&](const std::string& claimed) { return path.starts_with(claimed); });
    };
    if (is_claimed(folder + "/")) return {};
    auto paths = project_.files->find(folder, extensions, diagnostics_);
    std::erase_if(paths, is_claimed);
    return paths;
  }

  /// A dbt source that names a table of Headwater's own is that table.
  void add_dbt_nodes() {
    std::set<RelationName> own;
    for (const Node& node : found_) own.insert(node.name);
    for (Node& node : dbt::load_nodes(project_)) {
      if (node.kind() != "source" || !own.contains(node.name)) found_.push_back(std::move(node));
    }
  }

  template <class Use>
  void for_each_source(const std::string& folder, const std::vector<std::string>& extensions, Use use) {
    for (const auto& path : files(folder, extensions)) attempt(diagnostics_, [&] { use(project_.files->read(path)); });
  }

  std::string defaults_folder(const Word& key) {
    std::string folder = fs::path(key.value + "/").lexically_normal().parent_path();
    const std::string top = folder.substr(0, folder.find('/'));
    if (top != "models" && top != "seeds" && top != "sources") {
      throw Failure(kNothingThere, fmt::format("`{}` is not a folder of models, seeds or sources", key.value), key.span,
                    "write the path from the project's folder, such as `models/staging`");
    }
    if (std::error_code ignored; folder != top && !fs::is_directory(project_.root / folder, ignored)) {
      diagnostics_.push_back(warning(kNothingThere, fmt::format("there is no folder {}", folder), key.span,
                                     folder_suggestion(project_.root, folder)));
    }
    return folder;
  }

  void read_defaults() {
    FolderDefaults defaults;
    each_entry(file_, "defaults", diagnostics_, [&](const ConfigEntry& entry) {
      const std::string folder = defaults_folder(entry.key);
      const auto what = fmt::format("the defaults of {}", folder);
      check_keys(entry.value, what, yaml_option_keys(InDefaults), diagnostics_);
      ConfigValue unknown;
      if (!defaults.by_folder.emplace(folder, read_yaml_options(entry.value, InDefaults, unknown, diagnostics_))
               .second) {
        throw Failure(kConflict, what + " are given twice", entry.key.span, "keep one");
      }
    });
    project_.defaults = std::make_shared<const FolderDefaults>(std::move(defaults));
  }

  void add_model(const std::string& path) {
    if (is_script_module(path)) return;
    SourcePtr file;
    if (attempt(diagnostics_, [&] { file = project_.files->read(path); })) {
      found_.push_back(parse_model(project_, file, diagnostics_));
    } else {
      file = make_source(path, "");
      found_.push_back(
          {.name = name_from_path(path), .body = SqlModel{MappedText(file)}, .span = {file}, .malformed = true});
    }
  }

  /// Reads a seed's or a source's map. The keys that are not a model's options go to `others`.
  void configure(Node& node, const ConfigEntry& entry, ConfigValue& others) {
    others = {.kind = Kind::Map, .span = entry.key.span};
    NodeOptions own;
    read_into(node, diagnostics_, [&] {
      entries_of(entry.value, fmt::format("`{}`", entry.key.value));
      own = read_yaml_options(entry.value, InLoaded, others, diagnostics_);
    });
    read_into(node, diagnostics_, [&] { apply_options(node, own, project_, diagnostics_); });
  }

  void add_seeds() {
    std::map<std::string, ConfigEntry> options;
    each_entry(file_, "seeds", diagnostics_, [&](const ConfigEntry& entry) {
      if (options.emplace(name_of(entry.key).key(), entry).second) return;
      throw Failure(kConflict, fmt::format("`{}` has options twice", entry.key.value), entry.key.span, "keep one");
    });
    std::vector<std::string> names;
    for (const auto& path : files("seeds", {".csv"})) {
      Node node{.name = name_from_path(path), .body = Seed{path}, .span = {make_source(path, "")}};
      const auto entry = options.extract(node.name.key());
      configure(node, entry ? entry.mapped() : ConfigEntry{{path, node.span}}, std::get<Seed>(node.body).options);
      names.push_back(node.name.str());
      found_.push_back(std::move(node));
    }
    for (const auto& [key, entry] : options) {
      diagnostics_.push_back(error(kNothingThere, fmt::format("there is no seed `{}`", entry.key.value), entry.key.span,
                                   did_you_mean(entry.key.value, names, "add seeds/SCHEMA/NAME.csv, or remove this")));
    }
  }

  void add_source(const ConfigEntry& entry) {
    Node node{.name = name_of(entry.key), .body = Source{}, .span = entry.key.span};
    auto& source = std::get<Source>(node.body);
    read_into(node, diagnostics_, [&] {
      const auto what = fmt::format("`{}`", entry.key.value);
      source.connection = text_of(required(entry.value, "connection", what, entry.key.span), "`connection`");
    });
    configure(node, entry, source.options);
    std::erase_if(source.options.entries, [](const ConfigEntry& option) { return option.key.value == "connection"; });
    found_.push_back(std::move(node));
  }

  /// A file under sources/ is a map of sources, with or without a `sources:` key above it.
  void add_sources() {
    const auto add = [&](const ConfigEntry& entry) { add_source(entry); };
    each_entry(file_, "sources", diagnostics_, add);
    for_each_source("sources", {".yml", ".yaml"}, [&](const SourcePtr& file) {
      const ConfigValue map = parse_yaml(file, diagnostics_);
      each_entry(map, "sources", diagnostics_, add);
      for (const auto& entry : entries_of(map, file->path)) {
        if (entry.key.value == "sources" || entry.key.value.starts_with("x-")) continue;
        attempt(diagnostics_, [&] { add_source(entry); });
      }
    });
  }

  void add_sql_tests() {
    std::unordered_map<std::string, std::string> paths;
    for_each_source("tests", {".sql"}, [&](const SourcePtr& file) {
      const std::string name = file_stem(file->path);
      if (const auto [first, fresh] = paths.emplace(lower(name), file->path); !fresh) {
        throw Failure(kSameName, fmt::format("{} is also a test named `{}`", first->second, name), {file},
                      "rename one");
      }
      const auto severity = read_annotations(file, InTest, diagnostics_).severity;
      project_.sql_tests.push_back({name, file, severity.value_or(Severity::Error)});
    });
  }

  /// Sorts the nodes by name. Of two with one name, the first that was found stays.
  void index_nodes() {
    std::vector<std::tuple<std::string, std::string, std::size_t>> order;
    for (const Node& node : found_) order.emplace_back(lower(node.name.schema), lower(node.name.table), order.size());
    std::ranges::sort(order);
    project_.nodes.reserve(found_.size());
    for (const auto& [schema, table, index] : order) {
      Node& node = found_[index];
      if (const auto [first, fresh] = project_.ids.emplace(node.name.key(), project_.nodes.size()); !fresh) {
        const Node& other = project_.nodes[first->second];
        diagnostics_.push_back(error(kSameName, fmt::format("{} is also built by {}", node.name.str(), where(other)),
                                     node.span, "rename one of them, or give a model another name with @name"));
        continue;
      }
      check_schema(node);
      project_.nodes.push_back(std::move(node));
    }
  }

  static std::string where(const Node& node) {
    return std::holds_alternative<Source>(node.body) ? node.span.str() : node.span.file->path;
  }

  void check_schema(Node& node) {
    static const Names reserved = {"_headwater", "_lake", "information_schema", "pg_catalog", "temp",
                                   "memory",     "system"};
    if (!contains_name(reserved, node.name.schema)) return;
    node.malformed = true;
    diagnostics_.push_back(error(kReservedSchema, fmt::format("the schema `{}` is reserved", node.name.schema),
                                 node.span, fmt::format("put `{}` in another schema", node.name.table)));
  }

  /// The names that a node takes besides its own: its `_current` view, and the one that it had.
  void check_implied_names() {
    std::unordered_map<std::string, const Node*> claimed;
    for (Node& node : project_.nodes) {
      read_into(node, diagnostics_, [&] {
        const RelationName view{node.name.schema, node.name.table + "_current"};
        if (node.write.traits().keeps_history && project_.find(view)) {
          throw Failure(kSameName,
                        fmt::format("the view {} of this scd2 table is also built by {}", view.str(),
                                    where(project_.nodes[*project_.find(view)])),
                        node.write.strategy.span, "rename one of them");
        }
        if (!node.write.renamed_from) return;
        const auto& [old, span] = *node.write.renamed_from;
        if (const auto other = project_.find(old)) {
          throw Failure(kBadRename, fmt::format("{} is still built by {}", old.str(), where(project_.nodes[*other])),
                        span, "name the table as it was called before, or remove @renamed_from");
        }
        if (const auto [first, fresh] = claimed.emplace(old.key(), &node); !fresh) {
          throw Failure(kBadRename, fmt::format("{} is also renamed to {}", old.str(), first->second->name.str()), span,
                        "keep @renamed_from on one of them");
        }
      });
    }
  }

  Project& project_;
  const ConfigValue& file_;
  Names claimed_;
  Diagnostics& diagnostics_ = project_.diagnostics;
  std::vector<Node> found_;
};

/// The folder of the dbt project that headwater.yml includes.
std::optional<std::string> included_folder(const ConfigValue& file, const FileProvider& files) {
  const ConfigValue* value = file.find("dbt");
  if (value == nullptr) return std::nullopt;
  const auto [folder, span] = text_of(*value, "`dbt`");
  if (files.has(fs::path(folder) / dbt::kProjectFile)) return folder;
  throw Failure(kNothingThere, fmt::format("there is no dbt_project.yml in `{}`", folder), span,
                "give the folder of the dbt project, or `.` for this one");
}

/// Settings for a project that has dbt's targets beside any of its own. Each of dbt's has a lake of its own, also the
/// default one, which may change. A default lake that headwater.yml had before it included dbt stays in use.
Settings settings_with_dbt(const ConfigValue& file, const dbt::Profile& profile, Project& project) {
  const auto declares = [&](const char* section, std::string_view name) {
    return file.find(section) != nullptr && file.find(section)->find(name) != nullptr;
  };
  const std::string& given = project.options.target;
  const bool stays = given.empty() && project.files->has(kProjectFile) && project.files->has("lake/catalog.sqlite");
  const std::string chosen = given.empty() && !stays ? profile.target : given;
  LoadOptions own = project.options;
  own.target = declares("targets", chosen) ? chosen : "";
  std::erase_if(own.variables, [&](const std::string& each) { return !declares("vars", split(each, '=').at(0)); });
  Settings settings = read_settings(file, own, project.diagnostics);
  settings.target.name = chosen;
  if (own.target.empty() && !given.empty() && !profile.is_default_target) settings.target.sinks = false;
  if (file.find("timezone") == nullptr && !stays) settings.timezone = profile.timezone;
  for (const std::string& name : profile.targets) {
    if (!contains_name(settings.target_names, name)) settings.target_names.push_back(name);
  }
  return settings;
}

Project load(std::shared_ptr<const FileProvider> files, const LoadOptions& options, bool with_nodes) {
  Project project{.root = files->root(), .files = std::move(files), .options = options};
  const bool is_only_dbt = !project.files->has(kProjectFile) && project.files->has(dbt::kProjectFile);
  const ConfigValue file =
      parse_yaml(is_only_dbt ? make_source(kProjectFile, "{name: dbt, dbt: .}") : project.files->read(kProjectFile),
                 project.diagnostics);
  Names claimed;
  if (const auto folder = included_folder(file, *project.files)) {
    const ConfigValue* targets = file.find("targets");
    const dbt::Profile profile =
        dbt::open(project, *folder, targets == nullptr || targets->find(options.target) == nullptr);
    project.settings = settings_with_dbt(file, profile, project);
    if (is_only_dbt) project.settings.name = profile.name;
    claimed = is_only_dbt ? Names{""} : profile.folders;
  } else if (!options.dbt_vars.empty()) {
    throw UsageError("--vars is for dbt projects", "write --var name=value");
  } else {
    project.settings = read_settings(file, options, project.diagnostics);
  }
  if (with_nodes) Loader(project, file, std::move(claimed)).load();
  sort_diagnostics(project.diagnostics);
  return project;
}

bool includes(const fs::path& root, const fs::path& dbt_folder) {
  const DiskFiles files(root);
  Diagnostics reported_by_the_load;
  std::optional<std::string> folder;
  attempt(reported_by_the_load,
          [&] { folder = included_folder(parse_yaml(files.read(kProjectFile), reported_by_the_load), files); });
  std::error_code ignored;
  return folder && fs::equivalent(root / *folder, dbt_folder, ignored);
}

/// Whether the loader holds the node against others by more than its name.
bool takes_other_names(const Node& node) { return node.write.renamed_from || node.write.traits().keeps_history; }

/// False where the change may reach beyond the one model, or may mend a mistake that is reported.
bool reload_model(Project& project, const std::string& path) {
  const auto node = std::ranges::find_if(
      project.nodes, [&](const Node& one) { return one.kind() == "model" && one.span.file->path == path; });
  if (node == project.nodes.end() || node->malformed || takes_other_names(*node)) return false;
  Diagnostics found;
  if (node->fails_alone) {
    std::optional<Node> edited;
    attempt(found, [&] { edited = dbt::reload_model(project, *node); });
    if (!edited || takes_other_names(*edited)) return false;
    *node = std::move(*edited);
    return true;
  }
  SourcePtr file;
  if (!attempt(found, [&] { file = project.files->read(path); })) return false;
  Node edited = parse_model(project, file, found);
  if (edited.name.str() != node->name.str() || takes_other_names(edited)) return false;
  *node = std::move(edited);
  append(project.diagnostics, found);
  sort_diagnostics(project.diagnostics);
  return true;
}

}  // namespace

std::optional<NodeId> Project::find(const RelationName& name) const {
  const auto found = ids.find(name.key());
  return found == ids.end() ? std::nullopt : std::optional(found->second);
}

bool is_project(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kProjectFile, ignored) || fs::exists(folder / dbt::kProjectFile, ignored);
}

std::optional<fs::path> find_project_root(const fs::path& start) {
  std::optional<fs::path> dbt_folder;
  for (fs::path folder = (fs::absolute(start) / "").lexically_normal().parent_path();; folder = folder.parent_path()) {
    if (std::error_code ignored; fs::exists(folder / kProjectFile, ignored)) {
      return !dbt_folder || includes(folder, *dbt_folder) ? folder : dbt_folder;
    }
    if (!dbt_folder && is_project(folder)) dbt_folder = folder;
    if (folder == folder.parent_path()) return dbt_folder;
  }
}

Project load_project(std::shared_ptr<const FileProvider> files, const LoadOptions& options) {
  return load(std::move(files), options, true);
}

Project load_project(const fs::path& root, const LoadOptions& options) {
  return load_project(std::make_shared<const DiskFiles>(root), options);
}

Project load_settings(std::shared_ptr<const FileProvider> files, const LoadOptions& options) {
  return load(std::move(files), options, false);
}

Project load_settings(const fs::path& root, const LoadOptions& options) {
  return load_settings(std::make_shared<const DiskFiles>(root), options);
}

void reload_file(Project& project, const std::string& path) {
  if (!reload_model(project, path)) project = load_project(project.files, project.options);
}

Node parse_model(const Project& project, const SourcePtr& file, Diagnostics& diagnostics) {
  const Language* language = language_of(file->path);
  Node node{.name = name_from_path(file->path), .span = {file}};
  NodeOptions own;
  read_into(node, diagnostics,
            [&] { own = read_annotations(file, language != nullptr ? InScript : InSql, diagnostics); });
  if (own.name) node.name = own.name->value;
  if (language != nullptr) {
    node.body = ScriptModel{language, own.reads};
  } else {
    node.body = SqlModel{MappedText(file)};
  }
  read_into(node, diagnostics, [&] { apply_options(node, own, project, diagnostics); });
  return node;
}

}  // namespace hw::project
