#include "lsp/symbols.hpp"

#include <algorithm>
#include <fstream>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "duck/statement.hpp"
#include "lsp/dbt_names.hpp"
#include "lsp/options.hpp"

namespace hw::lsp {
namespace {

using Mentioned = names::Mention::Kind;

std::optional<Symbol> column_symbol(const View& view, Symbol symbol) {
  const names::Column& column = symbol.mention->column;
  symbol.name = column.name;
  symbol.kind = Symbol::Kind::Column;
  const names::Column* output = output_named(*symbol.script, column.name);
  const bool is_output = column.alias && output != nullptr && output->alias == column.alias;
  if (const auto node = is_output ? view.model_in(symbol.at.file) : view.node_named(column.relation)) {
    symbol.node = *node;
    return symbol;
  }
  if (!column.alias) return std::nullopt;
  symbol.kind = Symbol::Kind::LocalColumn;
  symbol.token = *column.alias;
  return symbol;
}

std::optional<Symbol> mentioned_symbol(const View& view, const ScriptPtr& script, const names::Mention& mention) {
  Symbol symbol{.at = script->span(mention.at), .script = script, .mention = &mention};
  symbol.name = script->tokens[mention.at.end - 1].value();
  if (mention.kind == Mentioned::Column) return column_symbol(view, std::move(symbol));
  if (mention.kind == Mentioned::Local || mention.kind == Mentioned::Function) {
    symbol.kind = mention.kind == Mentioned::Local ? Symbol::Kind::Local : Symbol::Kind::Macro;
    symbol.token = mention.definition;
    return symbol;
  }
  const auto node = view.node_named(mention.relation);
  if (!node) return std::nullopt;
  symbol.node = *node;
  return symbol;
}

/// In the first line of its file.
Span seed_column(const View& view, const project::Seed& seed, const std::string& column) {
  std::string header;
  std::getline(std::ifstream(view.project.root / seed.path), header);
  if (header.starts_with(kByteOrderMark)) header.erase(0, kByteOrderMark.size());
  const SourcePtr file = make_source(seed.path, header);
  for (const duck::Token& token : duck::tokenize(file->text)) {
    if (iequals(token.value(), column)) return {file, token.offset, token.text.size()};
  }
  return {file};
}

Span column_definition(const View& view, NodeId id, const std::string& column) {
  const project::Node& node = view.project.nodes[id];
  if (const auto* seed = std::get_if<project::Seed>(&node.body)) return seed_column(view, *seed, column);
  const ScriptPtr script = view.script_of(id);
  if (const names::Column* output = script ? output_named(*script, column) : nullptr)
    return script->span(output->alias ? names::Range{*output->alias, *output->alias + 1} : output->item);
  if (const auto& contract = node.write.contract) {
    if (const Column* declared = find_column(contract->columns, column))
      return contract->spans.at(static_cast<std::size_t>(declared - contract->columns.data()));
  }
  return node.span;
}

Occurrence occurrence(const names::Script& script, const names::Mention& mention) {
  const auto form = mention.kind == Mentioned::Qualifier ? Occurrence::Form::Qualifier : Occurrence::Form::Name;
  return {script.span(mention.at), script.is_written(mention.at) ? form : Occurrence::Form::Rendered};
}

template <class Test>
void add_mentions(const names::Script& script, std::vector<Occurrence>& found, const Test& is_wanted) {
  for (const names::Mention& mention : script.mentions) {
    if (is_wanted(mention)) found.push_back(occurrence(script, mention));
  }
}

/// Those that are no model's.
std::vector<ScriptPtr> other_scripts(const View& view, const std::string& word) {
  std::vector<SourcePtr> files = view.project.macro_files;
  for (const project::SqlTest& test : view.project.sql_tests) {
    const SourcePtr& written = test.rendered ? test.rendered->span.file : test.file;
    if (written && !is_yaml(written->path)) files.push_back(written);
  }
  std::vector<ScriptPtr> scripts;
  for (const SourcePtr& file : files) {
    if (lower(file->text).find(lower(word)) != std::string::npos)
      scripts.push_back(view.read(with_refs_filled(view, file)));
  }
  return scripts;
}

template <class Test>
void add_options(const View& view, const std::string& word, std::vector<Occurrence>& found, const Test& is_wanted) {
  std::vector<SourcePtr> files = option_files(view);
  for (const project::Node& node : view.project.nodes) {
    if (node.kind() == "model") files.push_back(node.span.file);
  }
  for (const SourcePtr& file : files) {
    if (lower(file->text).find(lower(word)) == std::string::npos) continue;
    for (const OptionMention& mention : option_mentions(view, file)) {
      if (is_wanted(mention))
        found.push_back({mention.span, mention.is_stem     ? Occurrence::Form::Stem
                                       : mention.is_scalar ? Occurrence::Form::Scalar
                                                           : Occurrence::Form::Name});
    }
  }
}

std::vector<Occurrence> table_uses(const View& view, NodeId table) {
  const RelationName& name = view.project.nodes[table].name;
  std::vector<ScriptPtr> scripts = other_scripts(view, name.table);
  for (NodeId id = 0; id < view.project.nodes.size(); ++id) {
    if (id == table || std::ranges::count(view.analysis.nodes[id].inputs, table) > 0)
      scripts.push_back(view.script_of(id));
  }
  std::vector<Occurrence> found;
  for (const ScriptPtr& script : scripts) {
    if (script) add_mentions(*script, found, [&](const names::Mention& one) { return one.relation == name.str(); });
  }
  // A `ref()` is found by itself, also where it renders as nothing.
  if (is_dbts(view.project.nodes[table]))
    std::erase_if(found, [](const Occurrence& one) { return one.form == Occurrence::Form::Rendered; });
  add_options(view, is_dbts(view.project.nodes[table]) ? "" : name.table, found,
              [&](const OptionMention& one) { return one.node == table && one.column.empty(); });
  return found;
}

std::vector<Occurrence> macro_uses(const View& view, const std::string& name) {
  std::vector<ScriptPtr> scripts = other_scripts(view, name);
  for (NodeId id = 0; id < view.project.nodes.size(); ++id) {
    if (lower(view.project.nodes[id].span.file->text).find(lower(name)) != std::string::npos)
      scripts.push_back(view.script_of(id));
  }
  std::vector<Occurrence> found;
  for (const ScriptPtr& script : scripts) {
    if (!script) continue;
    add_mentions(*script, found, [&](const names::Mention& one) {
      return one.kind == Mentioned::Function && iequals(script->tokens[one.at.first].value(), name);
    });
  }
  return found;
}

}  // namespace

const names::Column* output_named(const names::Script& script, std::string_view name) {
  const auto& columns = script.result.columns;
  const auto found = std::ranges::find_if(columns, [&](const names::Column& one) { return iequals(one.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

std::optional<Symbol> symbol_at(const View& view, const Place& place) {
  const ScriptPtr script = view.script_in(place.file);
  if (const names::Mention* mention = script ? script->mention_at(place.offset) : nullptr)
    return mentioned_symbol(view, script, *mention);
  for (const auto& [span, node, column, is_scalar, is_stem] : option_mentions(view, place.file)) {
    if (place.offset >= span.offset && place.offset <= span.offset + span.length)
      return Symbol{column.empty() ? Symbol::Kind::Table : Symbol::Kind::Column, span, node, column};
  }
  return std::nullopt;
}

std::vector<Macro> project_macros(const View& view) {
  std::vector<Macro> macros;
  for (const SourcePtr& file : view.project.macro_files) {
    for (const auto& [offset, length] : duck::split_statements(file->text)) {
      const std::string statement = file->text.substr(offset, length);
      const auto outline = duck::outline_statement(statement);
      if (!outline.object.starts_with("MACRO") || outline.target.empty()) continue;
      macros.push_back({outline.target.back(),
                        {file, offset + outline.target_offset, outline.target_end - outline.target_offset},
                        statement});
    }
  }
  return macros;
}

std::vector<NodeId> name_chain(const View& view, NodeId node, const std::string& column) {
  std::vector<NodeId> chain{node};
  while (const ScriptPtr script = view.script_of(chain.back())) {
    const names::Column* output = output_named(*script, column);
    const auto next = output != nullptr ? view.node_named(output->relation) : std::nullopt;
    if (!next || std::ranges::count(chain, *next) > 0) break;
    chain.push_back(*next);
  }
  return chain;
}

std::optional<Span> definition_of(const View& view, const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::Table) return view.project.nodes[symbol.node].span;
  if (symbol.kind == Symbol::Kind::Column)
    return column_definition(view, name_chain(view, symbol.node, symbol.name).back(), symbol.name);
  if (symbol.kind != Symbol::Kind::Macro) return symbol.script->span({symbol.token, symbol.token + 1});
  for (const Macro& macro : project_macros(view)) {
    if (iequals(macro.name, symbol.name)) return macro.name_span;
  }
  return std::nullopt;
}

ColumnUses column_uses(const View& view, NodeId origin, const ScriptPtr& own, const std::string& column) {
  ColumnUses uses{.carriers = {origin}};
  std::set<std::string> relations{view.project.nodes[origin].name.str()};
  const auto add_script = [&](const names::Script& script, const auto& is_it) {
    add_mentions(script, uses.occurrences,
                 [&](const names::Mention& one) { return one.kind == Mentioned::Column && is_it(one.column); });
    if (std::ranges::any_of(script.spelled_out, is_it)) uses.spelled_out_in = script.text.file();
  };
  if (const names::Column* output = own ? output_named(*own, column) : nullptr; output != nullptr && output->alias)
    add_script(*own, [&](const names::Column& one) { return one.alias == output->alias; });
  const auto is_carried = [&](const names::Column& one) {
    return relations.contains(one.relation) && iequals(one.name, column);
  };
  const auto carries = [&](NodeId id) { return uses.carriers.contains(id); };
  for (const NodeId id : view.analysis.order) {
    throw_if_interrupted();
    const ScriptPtr script =
        std::ranges::any_of(view.analysis.nodes[id].inputs, carries) ? view.script_of(id) : nullptr;
    if (!script) continue;
    add_script(*script, is_carried);
    if (std::ranges::none_of(script->result.columns, is_carried)) continue;
    uses.carriers.insert(id);
    relations.insert(view.project.nodes[id].name.str());
  }
  for (const ScriptPtr& script : other_scripts(view, "")) add_script(*script, is_carried);
  add_options(view, column, uses.occurrences,
              [&](const OptionMention& one) { return carries(one.node) && iequals(one.column, column); });
  return uses;
}

std::vector<Occurrence> occurrences_of(const View& view, const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::Table) return table_uses(view, symbol.node);
  if (symbol.kind == Symbol::Kind::Macro) return macro_uses(view, symbol.name);
  if (symbol.kind == Symbol::Kind::Column) {
    const NodeId origin = name_chain(view, symbol.node, symbol.name).back();
    return column_uses(view, origin, view.script_of(origin), symbol.name).occurrences;
  }
  std::vector<Occurrence> found;
  add_mentions(*symbol.script, found, [&](const names::Mention& one) {
    return symbol.kind == Symbol::Kind::Local ? one.kind == Mentioned::Local && one.definition == symbol.token
                                              : one.kind == Mentioned::Column && one.column.alias == symbol.token;
  });
  return found;
}

}  // namespace hw::lsp
