#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "lsp/features.hpp"
#include "lsp/options.hpp"
#include "lsp/rename_check.hpp"
#include "project/discovery.hpp"

namespace hw::lsp {
namespace {

std::string spelled_table(const RelationName& name) {
  return names::spell(name.schema) + "." + names::spell(name.table);
}

/// In quotes unless YAML reads it as the same text without.
std::string yaml_scalar(const std::string& text) {
  const auto parts = split(text, '.');
  const bool is_plain = std::ranges::all_of(parts, [](const std::string& part) { return names::spell(part) == part; });
  return is_plain ? text : Json(text).dump();
}

class Renamer {
 public:
  explicit Renamer(const View& view) : view_(view) {}

  void rename_local(const Symbol& symbol, const std::string& name) {
    const auto model = view_.model_in(symbol.at.file);
    if (model && !view_.analysis.nodes[*model].binding) refuse_rename("this model does not bind");
    const auto is_it = [&](const names::Column& column) { return column.alias == symbol.token; };
    if (std::ranges::any_of(symbol.script->spelled_out, is_it)) refuse_spelled_out(symbol.at.file);
    for (const Occurrence& found : occurrences_of(view_, symbol)) replace(found, names::spell(name));
  }

  void rename_column(const Symbol& symbol, const std::string& name) {
    const NodeId origin = first_model(symbol);
    const project::Node& node = view_.project.nodes[origin];
    const auto [script, alias] = with_alias(origin, symbol.name, names::spell(name));
    const ColumnUses uses = column_uses(view_, origin, script, symbol.name);
    if (uses.spelled_out_in) refuse_spelled_out(uses.spelled_out_in);
    if (!view_.analysis.nodes[origin].binding) refuse_rename(node.name.str() + " does not bind");
    refuse_opaque_readers(uses.carriers, false);
    if (alias) put(alias->span, alias->value);
    for (const Occurrence& found : uses.occurrences) {
      if (found.span.length > 0)
        replace(found, found.form == Occurrence::Form::Scalar ? yaml_scalar(name) : names::spell(name));
    }
    for (const NodeId id : uses.carriers) {
      const project::Node& carrier = view_.project.nodes[id];
      if (!carrier.sinks.empty()) {
        refuse_rename(fmt::format("{} delivers `{}` to {} {}, whose readers are not known", carrier.name.str(),
                                  symbol.name, carrier.sinks[0].connection, carrier.sinks[0].entity),
                      fmt::format("write `{0} as {0}` in that model, so that it keeps the name", symbol.name));
      }
      if (project::keeps_rows(carrier.write.strategy.value) && !iequals(symbol.name, name))
        annotate(carrier, fmt::format("renamed_column {} -> {}", names::spell(symbol.name), names::spell(name)));
    }
    intent_ = {.carriers = uses.carriers, .old_column = symbol.name, .new_column = name};
  }

  void rename_table(NodeId id, const std::vector<std::string>& parts, bool may_move_files) {
    const project::Node& node = view_.project.nodes[id];
    const RelationName name{parts.size() == 2 ? parts[0] : node.name.schema, parts.back()};
    if (node.kind() != "model") refuse_rename(fmt::format("{} is a {}, and not a model", node.name.str(), node.kind()));
    if (view_.project.find(name)) refuse_rename("the project has a " + name.str());
    refuse_opaque_readers({id}, true);
    for (const Occurrence& found : occurrences_of(view_, {.kind = Symbol::Kind::Table, .node = id})) {
      if (found.form == Occurrence::Form::Stem) {
        put(found.span, name.table);
        continue;
      }
      const auto written = parse_dotted(found.span.text());
      const bool is_view = written && iequals(written->back(), analysis::current_view_name(node.name).table);
      const RelationName meant = is_view ? analysis::current_view_name(name) : name;
      replace(found, found.form == Occurrence::Form::Qualifier ? names::spell(meant.table)
                     : found.form == Occurrence::Form::Scalar  ? yaml_scalar(meant.str())
                                                               : spelled_table(meant));
    }
    const Header header(node.span.file);
    const std::filesystem::path path = node.span.file->path;
    const std::string moved = path.parent_path() / (name.table + path.extension().string());
    // In another folder it would take other defaults.
    const bool can_move = may_move_files && name.table.find('/') == std::string::npos &&
                          (is_dbts(node) ? name.schema == node.name.schema : project::name_from_path(moved) == name) &&
                          !view_.project.files->has(moved);
    if (is_dbts(node) && !can_move) refuse_rename("a dbt model has its file's name, and the file cannot get this one");
    if (const auto* named = header.find("name")) {
      put(named->arguments, spelled_table(name));
    } else if (can_move) {
      renaming_.move = {path, moved};
      renaming_.files[path].source = node.span.file;
    } else {
      annotate(node, "name " + spelled_table(name));
    }
    if (project::keeps_rows(node.write.strategy.value)) keep_rows(node, header);
    intent_ = {.table = id, .new_table = name};
  }

  Proposal finish() && { return {std::move(renaming_), std::move(intent_)}; }

 private:
  void put(const Span& span, const std::string& text) {
    Renaming::File& file = renaming_.files[span.file->path];
    file.source = span.file;
    const auto [entry, is_new] = file.edits.try_emplace(span.offset, Edit{span.offset, span.length, text});
    if (!is_new && span.length == 0)
      entry->second.text.insert(entry->second.length == 0 ? entry->second.text.size() : 0, text);
  }

  void replace(const Occurrence& found, const std::string& text) {
    if (found.form == Occurrence::Form::Rendered)
      refuse_rename(fmt::format("at {} a template writes the name", found.span.str()));
    put(found.span, text);
  }

  void annotate(const project::Node& node, const std::string& annotation) {
    const SourcePtr& file = node.span.file;
    const Header header(file);
    const char* line_break = file->text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
    put({file, header.end, 0}, fmt::format("{} @{}{}", header.marker, annotation, line_break));
  }

  /// Where an earlier rename has not been run yet, the lake still has the name before that.
  void keep_rows(const project::Node& node, const Header& header) {
    const auto* earlier = header.find("renamed_from");
    if (earlier == nullptr) return annotate(node, "renamed_from " + spelled_table(node.name));
    const auto& stored = view_.workspace.checked().stored;
    if (stored && stored->find(node.name) != nullptr) put(earlier->arguments, spelled_table(node.name));
  }

  [[noreturn]] static void refuse_spelled_out(const SourcePtr& file) {
    refuse_rename(
        fmt::format("{} may turn the column's name into data, with UNPIVOT, a whole row or `struct_pack`", file->path));
  }

  /// Binding does prove which tables a query reads, even where it cannot say which columns.
  void refuse_opaque_readers(const std::set<NodeId>& read, bool of_table) const {
    for (NodeId id = 0; id < view_.project.nodes.size(); ++id) {
      const project::Node& reader = view_.project.nodes[id];
      const analysis::NodeAnalysis& analysed = view_.analysis.nodes[id];
      if (of_table && analysed.binding && reader.language() == nullptr) continue;
      const auto input = std::ranges::find_if(analysed.inputs, [&](NodeId one) { return read.contains(one); });
      if (const auto reason = input != analysed.inputs.end() ? live::why_opaque(reader, analysed) : std::nullopt) {
        refuse_rename(fmt::format("{} reads {} in a way that cannot be followed: {}", reader.name.str(),
                                  view_.project.nodes[*input].name.str(), *reason));
      }
    }
  }

  /// The model furthest upstream that has the column under this name.
  [[nodiscard]] NodeId first_model(const Symbol& symbol) const {
    std::vector<NodeId> chain = name_chain(view_, symbol.node, symbol.name);
    const project::Node& giver = view_.project.nodes[chain.back()];
    if (std::holds_alternative<project::SqlModel>(giver.body)) return chain.back();
    if (chain.size() > 1) return chain[chain.size() - 2];
    const auto here = view_.model_in(symbol.at.file);
    if (here && name_chain(view_, *here, symbol.name) == std::vector{*here, symbol.node}) return *here;
    refuse_rename(fmt::format("`{}` gets its name outside SQL, in {}", symbol.name, giver.name.str()),
                  "rename it in a model that selects it");
  }

  /// The model's script with an alias for the column, and what to write in its file where it had none.
  [[nodiscard]] std::pair<ScriptPtr, std::optional<Located<std::string>>> with_alias(NodeId id,
                                                                                     const std::string& column,
                                                                                     const std::string& name) const {
    ScriptPtr script = view_.script_of(id);
    const names::Column* output = output_named(*script, column);
    if (output != nullptr && output->alias) return {script, std::nullopt};
    const names::Range item = output == nullptr        ? names::Range()
                              : output->listed.empty() ? output->item
                                                       : output->listed;
    if (item.empty() || !script->is_written(item))
      refuse_rename(fmt::format("no select item of {} names `{}`", view_.project.nodes[id].name.str(), column));
    const bool is_star =
        std::ranges::any_of(script->stars, [&](const auto& star) { return star.item.first == item.first; });
    const auto aliased = [&](const std::string& alias) {
      return is_star ? fmt::format(" rename ({} as {})", names::spell(column), alias) : " as " + alias;
    };
    const Span span = script->span(item);
    return {view_.read(script->text.edited({{script->tokens[item.end - 1].end(), 0, aliased(names::spell(column))}})),
            Located<std::string>{aliased(name), {span.file, span.offset + span.length, 0}}};
  }

  const View& view_;
  Renaming renaming_;
  Intent intent_;
};

}  // namespace

Renaming rename(const View& view, const Symbol& symbol, const std::string& name, bool may_move_files) {
  if (const auto& failure = view.workspace.failure()) refuse_rename("the project cannot be read: " + failure->message);
  if (symbol.kind == Symbol::Kind::Macro) refuse_rename("only a column, a model, a CTE or an alias can be renamed");
  const auto parts = parse_dotted(trim(name));
  const std::size_t most = symbol.kind == Symbol::Kind::Table ? 2 : 1;
  if (!parts || parts->size() > most || std::ranges::any_of(name, [](char c) { return c >= 0 && c < ' '; }))
    refuse_rename(fmt::format("`{}` is not a name", name), "put one that holds a dot in double quotes");
  const auto propose = [&](const std::vector<std::string>& to) {
    Renamer renamer(view);
    if (symbol.kind == Symbol::Kind::Table) {
      renamer.rename_table(symbol.node, to, may_move_files);
    } else if (symbol.kind == Symbol::Kind::Column) {
      renamer.rename_column(symbol, to.front());
    } else {
      renamer.rename_local(symbol, to.front());
    }
    return std::move(renamer).finish();
  };
  Proposal proposal = propose(*parts);
  auto unique = *parts;
  unique.back() = "n" + random_id();
  check_renaming(view, proposal, propose(unique));
  return std::move(proposal.renaming);
}

}  // namespace hw::lsp
