#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "dbt/import/importer.hpp"

namespace hw::dbt {
namespace {

const Code kOtherWarehouse{
    "HW0720", "only a DuckDB dbt project can be imported",
    "Headwater runs DuckDB's SQL. Another warehouse's, even translated, may compute other values, "
    "so `import dbt` takes only the manifest of a dbt-duckdb project. Lineage works on any."};

const Code kEmptyManifest{"HW1708", "the manifest's SQL reads no rows",
                          "With `--empty`, dbt cuts each `ref` and `source` to no rows. Models imported from that SQL "
                          "would always be empty."};

bool same_table(const Node& a, const Node& b) {
  return iequals(a.database, b.database) && iequals(a.schema, b.schema) && iequals(a.identifier, b.identifier) &&
         b.materialized() != "ephemeral";
}

std::string file_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-'; }, '_');
  constexpr std::size_t kLongest = 120;
  return name.empty() || name[0] == '_' ? "x" + name.substr(0, kLongest) : name.substr(0, kLongest);
}

std::string annotation_lines(const std::vector<std::string>& lines, const char* prefix = "") {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("-- {}{}\n", prefix, line);
  return text;
}

/// Whether the table whose name ends at `offset` goes on without an alias.
bool lacks_alias(const std::string& text, std::size_t offset, const std::set<std::string>& keywords) {
  const auto tokens = duck::tokenize(std::string_view(text).substr(offset));
  if (tokens.empty() || !tokens[0].is_name()) return true;
  const bool is_keyword = tokens[0].kind == duck::TokenKind::Word && keywords.contains(lower(tokens[0].text));
  return is_keyword && !tokens[0].is("as");
}

}  // namespace

Importer::Importer(const Manifest& manifest, std::optional<std::filesystem::path> database)
    : manifest_(manifest), database_(std::move(database)), resolver_(manifest, true), drafts_(manifest.nodes.size()) {
  duck::Connection(duck::Database())
      .stream(duck::sql("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"),
              [&](const duck::Row& row) { keywords_.insert(row.text(0)); });
}

std::string Importer::in_sql(const RelationName& name) const {
  const auto part = [&](const std::string& text) {
    const bool plain =
        annotation_name(text) == text && !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0;
    return plain && !keywords_.contains(lower(text)) ? text : quote(text, '"');
  };
  return name.schema.empty() ? part(name.table) : part(name.schema) + "." + part(name.table);
}

/// A lake has no databases, so tables that differ only by theirs cannot all keep their names.
void Importer::choose_names() {
  std::map<std::string, std::size_t> owners;
  for (const bool sources : {false, true}) {
    for (std::size_t i = 0; i < drafts_.size(); ++i) {
      const Node& node = manifest_.nodes[i];
      if (node.kind == NodeKind::Test || (node.kind == NodeKind::Source) != sources) continue;
      Draft& draft = drafts_[i];
      draft.name = {node.schema.empty() ? "main" : node.schema, node.identifier};
      for (auto owner = owners.find(draft.name.key()); owner != owners.end(); owner = owners.find(draft.name.key())) {
        if (sources && node.relation_name == manifest_.nodes[owner->second].relation_name &&
            same_table(node, manifest_.nodes[owner->second])) {
          draft.same_as = owner->second;
          break;
        }
        draft.name.schema = node.database + "_" + draft.name.schema;
        draft.notes = {fmt::format("another table has its name, so it is now `{}`", draft.name.str())};
      }
      owners.emplace(draft.name.key(), i);
    }
  }
  for (std::size_t i = 0; i < drafts_.size(); ++i) {
    const RelationName history = history_name(drafts_[i].name);
    if (manifest_.nodes[i].kind == NodeKind::Snapshot &&
        (owners.contains(history.key()) || owners.contains(history.key() + "_current"))) {
      drafts_[i].blockers.push_back(
          fmt::format("its versions would be kept in `{}`, and that name is taken", history.str()));
    }
  }
}

/// Points the SQL of a model or a test at the project's tables.
void Importer::draft_query(std::size_t node) {
  const Node& source = manifest_.nodes[node];
  Draft& draft = drafts_[node];
  const std::string& text = resolver_.models[node].sql.text();
  const Reading reading = resolver_.read(node);
  const bool batched =
      source.config.text("incremental_strategy") == "microbatch" && source.materialized() == "incremental";
  const Edits removals = draft.edits;
  for (const Reference& reference : reading.references) {
    if (reference.node == node) {
      const auto removes = [&](const Edit& edit) {
        return edit.offset <= reference.offset && reference.offset < edit.offset + edit.length;
      };
      if (draft.blockers.empty() && std::ranges::none_of(removals, removes)) {
        draft.blockers.emplace_back("it reads its own table, which a model cannot; `cursor=` may do the same");
      }
    }
    const RelationName& name = table(reference.node).name;
    std::string replacement = in_sql(name);
    if (const std::string time = manifest_.nodes[reference.node].config.text("event_time"); batched && !time.empty()) {
      replacement =
          fmt::format("(select * from {0} where {1} >= $partition_start and {1} < $partition_end)", replacement, time);
      if (lacks_alias(text, reference.offset + reference.length, keywords_))
        replacement += " as " + in_sql({"", name.table});
    }
    draft.edits.push_back({reference.offset, reference.length, replacement});
    // `{{ ref('t') }}.column`
    const std::string qualifier = text.substr(reference.offset, reference.length) + ".";
    for (const duck::Token& token : duck::tokenize(text)) {
      if (text.compare(token.offset, qualifier.size(), qualifier) == 0)
        draft.edits.push_back({token.offset, qualifier.size(), in_sql({"", name.table}) + "."});
    }
  }
  for (const auto& [offset, reason] : reading.strangers) {
    if (offset && text[*offset] == '\'')
      draft.notes.emplace_back("it reads a file by its path; a relative one now starts at this project's folder");
    else
      draft.blockers.push_back(reason + "; declare it under `sources:`");
  }
  // One such model would fail the whole project's check. Where DuckDB has bound it, the text's doubt does not count.
  if (!reading.resolved.missing.empty() && !resolver_.nodes[node].is_bound) {
    draft.blockers.push_back(
        fmt::format("it reads `{}`, which its input does not have", reading.resolved.missing.front().name));
  }
  check_jinja(manifest_, source, draft);
}

void Importer::draft_model(std::size_t node) {
  const Node& model = manifest_.nodes[node];
  const ModelSql& parsed = resolver_.models[node];
  Draft& draft = drafts_[node];
  if (!parsed.query) {
    draft.blockers.push_back(parsed.why_unread + (model.is_python
                                                      ? ", which needs `@reads`, `@schema` and `def model(inputs)`"
                                                  : model.compiled ? ""
                                                                   : "; run `dbt compile`, and import again"));
    return;
  }
  const std::string materialized = model.materialized();
  if (model.kind == NodeKind::Snapshot) {
    convert_snapshot(model, resolver_.nodes[node].relation, draft);
  } else if (materialized == "incremental") {
    convert_incremental(model, parsed, draft);
  } else if (materialized == "view" || materialized == "ephemeral") {
    draft.annotations.emplace_back("@materialize view");
  } else if (materialized == "external") {
    draft.notes.emplace_back("it is now a table, and its file is no longer written; `@sink` writes one");
  } else if (materialized != "table") {
    draft.blockers.push_back(fmt::format("Headwater has no counterpart of the materialization `{}`", materialized));
  }
  check_hooks(model, draft);
  convert_contract(model, draft);
  draft_query(node);
}

void Importer::inherit_blockers(std::size_t node) {
  for (const std::size_t parent : manifest_.nodes[node].depends_on) {
    if (table(parent).blockers.empty()) continue;
    drafts_[node].blockers.push_back(fmt::format("it reads `{}`, which is not converted", table(parent).name.str()));
    return;
  }
}

std::string Importer::query_of(std::size_t node) const {
  const MappedText sql = MappedText(resolver_.models[node].sql.text()).edited(drafts_[node].edits);
  return tidied(sql.text());
}

std::string Importer::add_file(const std::string& folder, const RelationName& name, const Draft& draft,
                               const std::string& extension) {
  const std::string stem = fmt::format("{}{}/{}{}", draft.blockers.empty() ? "" : "unconverted/", folder,
                                       name.schema.empty() ? "" : file_name(name.schema) + "/", file_name(name.table));
  std::string path = stem + extension;
  for (int n = 2; !paths_.insert(lower(path)).second; ++n) path = fmt::format("{}_{}{}", stem, n, extension);
  return path;
}

void Importer::write_model(std::size_t node) {
  const Node& model = manifest_.nodes[node];
  const Draft& draft = drafts_[node];
  if (model.is_python || (model.is_query() && !resolver_.models[node].query)) {
    project_.files[add_file("models", draft.name, draft, model.is_python ? ".py" : ".sql")] = model.raw_code + "\n";
    return;
  }
  const auto write = [&](const RelationName& name, const std::string& header, const std::string& query) {
    const std::string path = add_file("models", name, draft, ".sql");
    const bool named_by_path = path.ends_with(fmt::format("models/{}/{}.sql", name.schema, name.table));
    project_.files[path] = annotation_lines(draft.blockers, "Not converted: ") + header +
                           (named_by_path ? "" : "-- @name " + annotation_name(name) + "\n") + "\n" + query;
  };
  const std::string described = description_lines(model, resolver_.nodes[node].relation);
  const std::string tests = annotation_lines(draft.tests, "@test ");
  RelationName stored = draft.name;
  if (model.kind == NodeKind::Source) {
    write(stored, described + tests, "select * from " + model.relation_name + "\n");
  } else if (model.kind == NodeKind::Snapshot) {
    stored = history_name(draft.name);
    write(stored, comment_lines("The versions behind " + draft.name.str() + ".") + annotation_lines(draft.annotations),
          query_of(node));
    write(draft.name, described + "-- @materialize view\n" + tests, snapshot_view(model, in_sql(stored)));
  } else {
    write(stored, described + annotation_lines(draft.annotations) + tests, query_of(node));
  }
  if (draft.blockers.empty() && (model.kind == NodeKind::Snapshot || model.materialized() == "incremental"))
    project_.kept.push_back({&model, stored});
}

void Importer::add_remarks() {
  static const std::map<NodeKind, std::string> kNouns = {{NodeKind::Model, "model"},
                                                         {NodeKind::Snapshot, "snapshot"},
                                                         {NodeKind::Seed, "seed"},
                                                         {NodeKind::Source, "source"},
                                                         {NodeKind::Test, "test"}};
  for (const auto& [kind, noun] : kNouns) project_.counts[noun] = 0;
  for (std::size_t i = 0; i < drafts_.size(); ++i) {
    const Node& node = manifest_.nodes[i];
    const bool converted = drafts_[i].blockers.empty();
    if (converted) ++project_.counts[kNouns.at(node.kind)];
    const auto& messages = converted ? drafts_[i].notes : drafts_[i].blockers;
    for (const std::string& message : std::set(messages.begin(), messages.end()))
      project_.remarks.push_back({node.id, message, converted});
  }
  for (const auto& [section, names] : manifest_.others) {
    const std::string what =
        section == "operations" ? "`on-run-start` and `on-run-end` hooks" : replace_all(section, "_", " ");
    project_.remarks.push_back({section, fmt::format("{} are not imported: {}", what, quoted_list(names)), false});
  }
}

ImportedProject Importer::run() {
  resolver_.resolve_all();
  choose_names();
  std::vector<std::size_t> order;
  for (const auto& level : levels_of(manifest_)) order.insert(order.end(), level.begin(), level.end());
  for (const std::size_t node : order) {
    if (manifest_.nodes[node].kind == NodeKind::Seed) draft_seed(node);
    if (manifest_.nodes[node].is_query()) draft_model(node);
  }
  // A source may stand for a model that comes after its readers, so this goes on until nothing changes.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const std::size_t node : order) {
      if (!drafts_[node].blockers.empty()) continue;
      inherit_blockers(node);
      changed = changed || !drafts_[node].blockers.empty();
    }
  }
  for (const std::size_t node : order) {
    if (manifest_.nodes[node].kind == NodeKind::Test) draft_test(node);
  }
  for (const std::size_t node : order) {
    if (manifest_.nodes[node].is_query()) write_model(node);
  }
  write_settings();
  add_remarks();
  return std::move(project_);
}

ImportedProject import_project(const Manifest& manifest, const std::optional<std::filesystem::path>& database) {
  if (!manifest.warehouse.is_duckdb()) {
    throw Failure(
        kOtherWarehouse,
        fmt::format("{} is for `{}`, and not for DuckDB", manifest.path.string(), manifest.warehouse.adapter), {},
        "compile the project with a dbt-duckdb target; `headwater lineage --dbt` reads this manifest as it is");
  }
  for (const Node& node : manifest.nodes) {
    constexpr std::string_view kEmptied = " where false limit 0)";
    if (!node.is_query() || !node.compiled || node.compiled->text.find(kEmptied) == std::string::npos) continue;
    if (node.raw_code.find("limit 0") != std::string::npos) continue;
    throw Failure(kEmptyManifest, fmt::format("{} was compiled with --empty", manifest.path.string()), {},
                  "run `dbt compile` without it, and import again");
  }
  return Importer(manifest, database).run();
}

}  // namespace hw::dbt
