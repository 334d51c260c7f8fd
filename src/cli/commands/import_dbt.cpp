#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "dbt/import/import.hpp"
#include "report/diagnostics.hpp"
#include "report/output.hpp"
#include "run/adopt_dbt.hpp"

namespace hw::cli {
namespace {

using dbt::ImportedProject;
using dbt::Remark;

const Code kImportOccupied{
    "HW0721", "the folder for the imported project is not empty",
    "`import dbt` writes a whole project, and never beside or over other files. It wrote nothing."};

/// Removes what a failed import wrote, so that it can be run again.
class NewFolder {
 public:
  explicit NewFolder(fs::path path) : path_(std::move(path)), existed_(fs::exists(path_)) {
    if (existed_ && !(fs::is_directory(path_) && fs::is_empty(path_))) {
      throw Failure(kImportOccupied, path_.string() + " is not an empty folder", {}, "name a new or empty folder");
    }
  }
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder() {
    std::error_code ignored;
    for (const fs::path& name : written_) fs::remove_all(path_ / name, ignored);
    if (!written_.empty() && !existed_) fs::remove(path_, ignored);
  }

  void write(const fs::path& relative, std::string_view content) {
    written_.insert({*relative.begin(), "lake", ".headwater"});
    write_file(path_ / relative, content);
  }
  void keep() { written_.clear(); }

 private:
  fs::path path_;
  bool existed_;
  std::set<fs::path> written_;
};

/// Each message once, with the nodes that it is about.
std::string remarks_text(const std::vector<Remark>& remarks, bool converted, const char* title,
                         std::size_t most_nodes) {
  std::map<std::string, std::vector<std::string>> nodes;
  for (const Remark& remark : remarks) {
    if (remark.converted == converted) nodes[remark.message].push_back(remark.id);
  }
  std::string text = nodes.empty() ? "" : fmt::format("\n{}\n\n", title);
  for (const auto& [message, ids] : nodes) {
    text += fmt::format("- {}\n", printable(message));
    for (std::size_t i = 0; i < std::min(ids.size(), most_nodes); ++i)
      text += fmt::format("  - {}\n", printable(ids[i]));
    if (ids.size() > most_nodes) text += fmt::format("  - and {} more\n", ids.size() - most_nodes);
  }
  return text;
}

std::string summary(const ImportedProject& imported, const std::vector<run::AdoptedTable>& adopted,
                    std::size_t most_nodes) {
  std::vector<std::string> counts;
  for (const auto& [noun, count] : imported.counts) counts.push_back(count_of(static_cast<std::int64_t>(count), noun));
  std::string text = fmt::format("Imported {}.\n", join(counts, ", "));
  for (const auto& table : adopted)
    text += fmt::format("Adopted {} of {}.\n", count_of(table.rows, "row"), printable(table.name.str()));
  return text + remarks_text(imported.remarks, false, "Not converted (any file is in unconverted/):", most_nodes) +
         remarks_text(imported.remarks, true, "Converted, with a difference to look at:", most_nodes);
}

report::Json as_json(const ImportedProject& imported, const std::vector<run::AdoptedTable>& adopted) {
  auto json = report::document();
  for (const auto& [noun, count] : imported.counts) json["imported"][noun + "s"] = count;
  json["adopted"] = json["remarks"] = report::Json::array();
  for (const auto& table : adopted) json["adopted"].push_back({{"name", table.name.str()}, {"rows", table.rows}});
  for (const Remark& remark : imported.remarks) {
    json["remarks"].push_back({{"id", remark.id}, {"converted", remark.converted}, {"message", remark.message}});
  }
  return json;
}

/// A dbt project that dbt has not compiled is rendered here.
dbt::Manifest manifest_for(const Invocation& invocation) {
  const fs::path given = *invocation.value("MANIFEST");
  if (!fs::exists(given / "dbt_project.yml") || fs::exists(dbt::manifest_path(given))) return dbt::read_manifest(given);
  const fs::path started_in = fs::current_path();
  const project::Project project = project::load_project(fs::absolute(given), load_options(invocation));
  fs::current_path(project.root);
  report::print_diagnostics(analysis::analyse(project).diagnostics);
  fs::current_path(started_in);
  const TemporaryDirectory folder;
  project.front_end->write_artifacts("compile", {}, folder.path());
  return dbt::read_manifest(folder.path());
}

Exit import_dbt(const Invocation& invocation) {
  const fs::path root = fs::absolute(*invocation.value("DIR"));
  std::optional<fs::path> database;
  if (const auto data = invocation.value("--data")) database = fs::absolute(*data).lexically_normal();
  NewFolder folder(root);
  dbt::Manifest manifest = manifest_for(invocation);
  dbt::type_seeds(manifest);
  report::print_diagnostics(manifest.diagnostics);
  ImportedProject imported = dbt::import_project(manifest, database);
  for (const auto& [path, text] : imported.files) folder.write(path, text);
  for (const auto& [path, from] : imported.copies) folder.write(path, read_file(from));

  std::vector<run::AdoptedTable> adopted;
  if (database) {
    adopted = run::adopt_dbt_tables(root, *database, imported);
  } else {
    for (const auto& table : imported.kept) {
      imported.remarks.push_back(
          {table.node->id, "it starts with no rows; `--data FILE.duckdb` adopts those that dbt has"});
    }
  }
  if (!imported.remarks.empty())
    folder.write("IMPORT.md", "# Imported from dbt\n\n" + summary(imported, adopted, imported.remarks.size()));
  folder.keep();

  constexpr std::size_t kShownNodes = 5;
  invocation.has("--json")
      ? report::print_json(as_json(imported, adopted))
      : report::print(fmt::format(
            "{}\n{}In {}, try `headwater check` and then `headwater run`.\n", summary(imported, adopted, kShownNodes),
            imported.remarks.empty() ? "" : "IMPORT.md has this list in full. ", *invocation.value("DIR")));
  return Exit::Success;
}

}  // namespace

Command import_dbt_command() {
  return {"import dbt",
          "Convert a DuckDB dbt project",
          {argument("MANIFEST", "The dbt project's folder, or its manifest.json after `dbt docs generate`"),
           argument("DIR", "A new or empty folder for the project"),
           option("--data", "FILE",
                  "dbt's DuckDB file: adopt the rows of snapshots and incremental models, and load sources from it"),
           json_option()},
          import_dbt};
}

}  // namespace hw::cli
