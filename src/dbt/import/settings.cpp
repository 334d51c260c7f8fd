#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "dbt/import/importer.hpp"
#include "project/dbt/helper.hpp"

namespace hw::dbt {
namespace {

/// A YAML scalar that reads back as `text`.
std::string yaml(const std::string& text) {
  const bool plain =
      !text.empty() &&
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.") == std::string::npos &&
      text.find_first_of("0123456789.") != 0 && !contains_name({"null", "true", "false"}, text);
  return plain ? text : nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string yaml_map(const char* key, const Pairs& entries) {
  std::string text = entries.empty() ? "" : fmt::format("    {}:\n", key);
  for (const auto& [name, value] : entries) text += fmt::format("      {}: {}\n", yaml(name), yaml(value));
  return text;
}

std::string yaml_list(const char* key, const std::vector<std::string>& items) {
  std::string text = items.empty() ? "" : fmt::format("    {}:\n", key);
  for (const std::string& item : items) text += fmt::format("      - {}\n", yaml(item));
  return text;
}

Pairs cataloged_types(const Node& node) {
  Pairs types;
  for (const auto& column : node.cataloged.value_or(std::vector<ListedColumn>{}))
    types.emplace_back(column.name, column.type);
  return types;
}

/// What a seed and a source have in common.
std::string loaded_options(const Node& node, const lineage::Relation& relation, const Draft& draft,
                           const Pairs& types) {
  Pairs docs;
  for (const lineage::GraphColumn& column : relation.columns) {
    if (!trim(column.description).empty()) docs.emplace_back(column.name, trim(column.description));
  }
  std::vector<std::string> tags;
  for (const std::string& tag : node.tags) tags.push_back(annotation_name(tag));
  return (trim(node.description).empty() ? ""
                                         : "    description: " + yaml(std::string(trim(node.description))) + "\n") +
         yaml_map("columns", types) + yaml_map("docs", docs) + yaml_list("tags", tags) +
         yaml_list("tests", draft.tests);
}

/// The manifest says where the project was when dbt ran. It is most often still around its target folder.
std::optional<fs::path> find_seed(const Manifest& manifest, const Node& seed) {
  const fs::path relative = fs::path(seed.path).lexically_normal();
  if (relative.is_absolute() || !iequals(relative.extension().string(), ".csv")) return std::nullopt;
  const fs::path folder = fs::absolute(manifest.path).lexically_normal().parent_path();
  const fs::path package = seed.package == manifest.project ? fs::path() : fs::path("dbt_packages") / seed.package;
  for (const fs::path& root :
       {folder.parent_path() / package, folder / package, folder.parent_path() / seed.root_path}) {
    std::error_code unreadable;
    if (fs::is_regular_file(root / relative, unreadable)) return root / relative;
  }
  return std::nullopt;
}

/// dbt-duckdb's `external_location` makes a source a file or a function call.
bool is_external(const Node& source) {
  const auto tokens = duck::tokenize(source.relation_name);
  return std::ranges::any_of(tokens, [](const duck::Token& token) { return !token.is_name() && !token.is("."); });
}

}  // namespace

void type_seeds(Manifest& manifest) {
  project::dbt::Helper helper(std::make_shared<const project::DiskFiles>(fs::temp_directory_path()),
                              project::dbt::Json::object());
  for (Node& node : manifest.nodes) {
    const auto file = node.kind == NodeKind::Seed && !node.cataloged ? find_seed(manifest, node) : std::nullopt;
    if (!file) continue;
    const std::string delimiter = node.config.text("delimiter");
    try {
      const project::dbt::Json columns = helper.call({{"method", "seed"},
                                                      {"path", file->string()},
                                                      {"delimiter", delimiter.empty() ? "," : delimiter},
                                                      {"column_types", node.config.under("column_types")}});
      std::vector<ListedColumn>& listed = node.cataloged.emplace();
      for (const auto& column : columns) listed.push_back({column.at(0), column.at(1)});
    } catch (const Failure&) {
      throw_if_interrupted();  // the import then says that the seed's types may differ
    }
  }
}

void Importer::draft_seed(std::size_t seed) {
  const Node& node = manifest_.nodes[seed];
  Draft& draft = drafts_[seed];
  check_hooks(node, draft);
  const auto file = find_seed(manifest_, node);
  if (!file)
    draft.blockers.push_back(fmt::format("its file, {}, is not in the dbt project around the manifest", node.path));
  if (!draft.blockers.empty()) return;
  const std::string path = add_file("seeds", draft.name, draft, ".csv");
  if (path != fmt::format("seeds/{}/{}.csv", draft.name.schema, draft.name.table)) {
    // A seed is named by its path alone.
    draft.name = {fs::path(path).parent_path().filename(), fs::path(path).stem()};
    draft.notes.push_back(fmt::format("its name does not suit a file, so it is now `{}`", draft.name.str()));
  }
  project_.copies[path] = *file;
  if (!node.cataloged) {
    draft.notes.emplace_back(
        "without catalog.json its types are inferred again, and may differ from dbt's; `columns:` declares them");
  }
}

std::string Importer::seed_settings(std::size_t seed) {
  const Node& node = manifest_.nodes[seed];
  const auto declared = node.config.under("column_types");
  const std::string delimiter = node.config.text("delimiter");
  // dbt-duckdb hands the file to DuckDB's COPY, which neither guesses its layout nor trims.
  return fmt::format("  {}:\n    delimiter: {}\n    header: true\n    trim: false\n", yaml(drafts_[seed].name.str()),
                     yaml(delimiter.empty() ? "," : delimiter)) +
         loaded_options(node, resolver_.nodes[seed].relation, drafts_[seed],
                        node.cataloged ? cataloged_types(node) : Pairs(declared.begin(), declared.end()));
}

std::string Importer::source_settings(std::size_t source) {
  const Node& node = manifest_.nodes[source];
  return fmt::format("  {}:\n    connection: {}\n    table: {}\n", yaml(drafts_[source].name.str()),
                     yaml(node.database), yaml(RelationName{node.schema, node.identifier}.str())) +
         loaded_options(node, resolver_.nodes[source].relation, drafts_[source], cataloged_types(node));
}

void Importer::write_settings() {
  std::vector<bool> read(drafts_.size());
  for (const Node& node : manifest_.nodes) {
    for (const std::size_t parent : node.depends_on) read[drafts_[parent].same_as.value_or(parent)] = true;
  }
  std::string seeds;
  std::string sources;
  std::set<std::string> databases;
  for (std::size_t i = 0; i < drafts_.size(); ++i) {
    const Node& node = manifest_.nodes[i];
    Draft& draft = drafts_[i];
    if (node.kind == NodeKind::Seed && draft.blockers.empty()) seeds += seed_settings(i);
    if (node.kind != NodeKind::Source || draft.same_as) continue;
    if (!read[i]) {
      draft.blockers.emplace_back("nothing reads it, so it is not loaded");
    } else if (is_external(node)) {
      draft.notes.emplace_back(
          "it is now a model that reads its `external_location`; a relative path starts at this project's folder");
      write_model(i);
    } else {
      sources += source_settings(i);
      databases.insert(node.database);
    }
    if (read[i] && !node.config.text("freshness.error_after.count")
                        .append(node.config.text("freshness.warn_after.count"))
                        .empty()) {
      draft.notes.emplace_back("its freshness check is left out");
    }
  }
  std::string text = fmt::format("name: {}\n", yaml(manifest_.project));
  if (!databases.empty()) text += "\nconnections:\n";
  for (const std::string& name : databases) {
    // dbt-duckdb names a database after its file.
    const bool known = database_ && (databases.size() == 1 || iequals(database_->stem().string(), name));
    text += fmt::format("  {}: {{connector: duckdb, path: {}}}\n", yaml(name),
                        yaml(known ? database_->string() : name + ".duckdb"));
    if (known) continue;
    project_.remarks.push_back(
        {"connections",
         fmt::format("set the `path` of `{}` in headwater.yml to the DuckDB file that has its sources", name)});
  }
  if (!sources.empty()) text += "\nsources:\n" + sources;
  if (!seeds.empty()) text += "\nseeds:\n" + seeds;
  project_.files["headwater.yml"] = text;
  project_.files[".gitignore"] = "/lake/\n/.headwater/\n";
}

}  // namespace hw::dbt
