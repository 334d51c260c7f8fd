#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "duck/statement.hpp"
#include "lsp/features.hpp"
#include "lsp/options.hpp"
#include "project/discovery.hpp"
#include "project/node_options.hpp"

namespace hw::lsp {
namespace {

/// The protocol's numbers.
enum class ItemKind { Function = 3, Field = 5, Variable = 6, Class = 7, Keyword = 14 };

constexpr std::size_t kMostTables = 200;
constexpr std::size_t kMostProbes = 3;

bool is_word_byte(char c) { return c == '_' || static_cast<signed char>(c) < 0 || std::isalnum(c) != 0; }

/// The words that an annotation's usage spells out: its choices and its keys.
std::set<std::string> usage_words(const project::OptionKind& kind) {
  const auto tokens = duck::tokenize(kind.usage.substr(kind.usage.find(' ')));
  const auto is = [&](std::size_t at, std::string_view symbol) { return at < tokens.size() && tokens[at].is(symbol); };
  std::set<std::string> words;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].kind != duck::TokenKind::Word || tokens[at].text.size() < 2) continue;
    if (is(at + 1, "=") || is(at - 1, "|") || is(at + 1, "|") || is(at - 1, "]"))
      words.insert(tokens[at].value() + (is(at + 1, "=") ? "=" : ""));
  }
  std::erase_if(words, [](const std::string& word) { return word != lower(word); });
  return words;
}

class Completion {
 public:
  Completion(const View& view, const Place& place) : view_(view), file_(place.file), word_{place.file, place.offset} {
    const std::string& text = file_->text;
    while (word_.offset > 0 && is_word_byte(text[word_.offset - 1])) --word_.offset;
    word_.length = place.offset - word_.offset;
    typed_ = lower(word_.text());
    const std::string_view before = std::string_view(text).substr(0, word_.offset);
    line_ = before.substr(before.find_last_of("\r\n") + 1);
    const auto tokens = duck::tokenize(line_.substr(line_.rfind('@') + 1));
    for (std::size_t at = tokens.size(); at >= 2 && tokens[at - 1].is(".") && tokens[at - 2].is_name(); at -= 2)
      qualifier_.insert(qualifier_.begin(), tokens[at - 2].value());
  }

  Json list() && {
    if (!is_yaml(file_->path)) offer_for_place();
    return {{"isIncomplete", is_cut_}, {"items", std::move(items_)}};
  }

 private:
  void offer(const std::string& text, ItemKind kind, std::string_view detail) {
    if (!offered_.insert(text).second) return;
    if (range_.is_null()) range_ = view_.positions.range(word_);
    items_.push_back({{"label", text},
                      {"kind", static_cast<int>(kind)},
                      {"detail", redact(detail)},
                      {"sortText", std::to_string(100000 + items_.size())},
                      {"textEdit", {{"range", range_}, {"newText", text}}}});
  }

  void offer_for_place() {
    const Header header(file_);
    const std::string_view line = trim(line_);
    if (line.starts_with(header.marker) && word_.offset <= header.end) return offer_in_header(header);
    const ScriptPtr script = view_.script_in(file_);
    if (!script) return;
    if (line_.ends_with("ref('") || line_.ends_with("ref(\"")) return offer_tables("", true);
    const std::string_view before = std::string_view(file_->text).substr(0, word_.offset + word_.length);
    const std::string probe = std::string(before) + " x";
    // Inside a comment or a string, more text is no new token.
    if (duck::tokenize_with_comments(probe).back().offset < before.size()) {
      if (!line_.ends_with('"')) return;
      --word_.offset;
      word_.length += file_->text.compare(before.size(), 1, "\"") == 0 ? 2 : 1;
    }
    line_.ends_with('$') ? offer_variables() : offer_in_sql(*script);
  }

  void offer_in_header(const Header& header) {
    const unsigned place = file_->path.starts_with("tests/")              ? project::InTest
                           : project::language_of(file_->path) != nullptr ? project::InScript
                                                                          : project::InSql;
    const Header::Annotation* current = nullptr;
    for (const auto& annotation : header.annotations) {
      const Span& span = annotation.arguments;
      const std::size_t line_start = word_.offset - line_.size();
      if (span.offset + span.length >= line_start && span.offset <= word_.offset) current = &annotation;
    }
    for (const project::OptionKind& kind : project::option_kinds()) {
      if ((kind.places & place) == 0) continue;
      if (line_.ends_with('@')) {
        offer(std::string(kind.annotation), ItemKind::Keyword, kind.usage);
      } else if (current != nullptr && current->name == kind.annotation) {
        offer_arguments(kind);
      }
    }
  }

  void offer_arguments(const project::OptionKind& kind) {
    if (qualifier_.size() == 2) {
      if (const auto node = analysis::find_builder(view_.project, {qualifier_[0], qualifier_[1]})) offer_stored(*node);
    } else if (kind.annotation == "reads" || line_.find("->") != std::string::npos ||
               line_.find("<-") != std::string::npos) {
      offer_tables(qualifier_.empty() ? "" : qualifier_[0]);
    } else {
      if (!line_.ends_with('=') && !line_.ends_with(',')) {
        for (const std::string& word : usage_words(kind)) offer(word, ItemKind::Keyword, "");
      }
      if (const auto model = view_.model_in(file_)) offer_stored(*model);
    }
  }

  void offer_stored(NodeId id) {
    for (const Column& column : view_.analysis.nodes[id].columns)
      offer(names::spell(column.name), ItemKind::Field, to_string(column.type));
  }

  void offer_variables() {
    for (const auto& variable : view_.project.settings.vars) offer(variable.first, ItemKind::Variable, "variable");
    const auto model = view_.model_in(file_);
    if (!model) return;
    for (const auto& variable : analysis::analysis_variables(view_.project.nodes[*model]))
      offer(variable.first, ItemKind::Variable, "of the window");
  }

  /// A large project has too many to send, so those are left out that cannot be what is being typed.
  void offer_tables(const std::string& schema, bool is_ref = false) {
    const bool are_many = view_.project.nodes.size() > kMostTables;
    is_cut_ = are_many;
    const std::size_t before = items_.size();
    for (const project::Node& node : view_.project.nodes) {
      if (!schema.empty() && !iequals(node.name.schema, schema)) continue;
      if (are_many && lower(node.name.table).find(typed_) == std::string::npos &&
          !(schema.empty() && lower(node.name.schema).starts_with(typed_)))
        continue;
      if (node.span.file->path == file_->path || (is_ref && node.kind() == "source")) continue;
      const std::string prefix = schema.empty() && !is_ref ? names::spell(node.name.schema) + "." : "";
      offer(prefix + (is_ref ? project::file_stem(node.span.file->path) : names::spell(node.name.table)),
            ItemKind::Class, node.kind());
      if (node.write.traits().keeps_history && !is_ref)
        offer(prefix + names::spell(analysis::current_view_name(node.name).table), ItemKind::Class, "view");
      if (items_.size() - before >= kMostTables) break;
    }
  }

  void offer_macros(bool of_tables) {
    for (const Macro& macro : project_macros(view_)) {
      const auto overloads = duck::macro_overloads(macro.definition);
      if (overloads.empty() || overloads[0].is_table != of_tables) continue;
      std::vector<std::string> parameters;
      for (const auto& parameter : overloads[0].parameters) parameters.push_back(parameter.name);
      offer(names::spell(macro.name), ItemKind::Function, "(" + join(parameters, ", ") + ")");
    }
  }

  void offer_in_sql(const names::Script& script) {
    std::size_t next = 0;  // the first token of the name that is being typed, or what follows its place
    while (next < script.tokens.size() && script.span({next, next + 1}).offset < word_.offset) ++next;
    next -= std::min(next, 2 * qualifier_.size());
    const names::Scope* scope = script.scope_of(next - 1);
    if (std::ranges::count(script.table_places, next) > 0) {
      for (auto local = scope != nullptr && qualifier_.empty() ? scope->locals : std::nullopt; local;
           local = script.locals[*local].previous) {
        offer(std::string(script.tokens[script.locals[*local].name].text), ItemKind::Variable, "CTE");
      }
      offer_tables(qualifier_.empty() ? "" : qualifier_.back());
      if (qualifier_.empty()) offer_macros(true);
    } else if (!qualifier_.empty()) {
      offer_members(script, scope);
    } else {
      for (; scope != nullptr; scope = scope->outer) offer_scope(script, *scope);
      offer_macros(false);
    }
  }

  void offer_scope(const names::Script& script, const names::Scope& scope) {
    std::map<std::string, int> namesakes;
    for (const names::From& table : scope.tables) {
      for (const names::Column& column : table.shape.columns) namesakes[lower(column.name)] += column.is_merged ? 0 : 1;
    }
    for (const names::From& table : scope.tables) {
      for (const names::Column& column : table.shape.columns) {
        const std::string prefix = namesakes[lower(column.name)] > 1 ? names::spell(table.name) + "." : "";
        offer(prefix + names::spell(column.name), ItemKind::Field, type_of(script, column));
      }
    }
    for (const names::Column& column : scope.outputs) {
      if (column.alias && script.span(column.item).offset + script.span(column.item).length < word_.offset)
        offer(names::spell(column.name), ItemKind::Field, column.type);
    }
    for (const names::From& table : scope.tables) {
      if (!table.name.empty()) offer(names::spell(table.name), ItemKind::Variable, table.relation);
    }
  }

  /// A table's columns, or a struct's fields.
  void offer_members(const names::Script& script, const names::Scope* scope) {
    for (; scope != nullptr && items_.empty(); scope = scope->outer) {
      for (const names::From& table : scope->tables) {
        const auto named =
            std::ranges::find_if(qualifier_, [&](const auto& part) { return iequals(part, table.name); });
        const auto path = named == qualifier_.end() ? qualifier_.begin() : named + 1;
        for (const names::Column& column : table.shape.columns) {
          if (path == qualifier_.end()) {
            offer(names::spell(column.name), ItemKind::Field, type_of(script, column));
          } else if (iequals(*path, column.name)) {
            offer_fields(type_of(script, column), {path + 1, qualifier_.end()});
          }
        }
      }
    }
  }

  void offer_fields(const std::string& written, const std::vector<std::string>& path) {
    if (!written.starts_with("STRUCT")) return;
    Type type = parse_type(written);
    for (const std::string& part : path) {
      const auto field = std::ranges::find_if(type.fields, [&](const Field& one) { return iequals(one.name, part); });
      type = field == type.fields.end() ? Type() : Type(field->type);
    }
    if (type.id != TypeId::Struct) return;
    for (const Field& field : type.fields) offer(names::spell(field.name), ItemKind::Field, to_string(field.type));
  }

  /// A CTE binds although the query that is being typed does not.
  std::string type_of(const names::Script& script, const names::Column& column) {
    if (!column.type.empty() || !column.query) return column.type;
    if (!probed_.contains(*column.query) && probed_.size() >= kMostProbes) return "";
    const auto [entry, is_new] = probed_.try_emplace(*column.query);
    if (is_new) entry->second = view_.probe(script.cut_to(script.queries[*column.query]));
    const Column* bound = entry->second ? find_column(entry->second->columns, column.name) : nullptr;
    return bound != nullptr ? to_string(bound->type) : "";
  }

  const View& view_;
  SourcePtr file_;
  Span word_;  ///< that an item replaces
  std::string typed_;
  std::string_view line_;  ///< up to the word
  std::vector<std::string> qualifier_;
  Json range_;
  Json items_ = Json::array();
  std::set<std::string> offered_;
  bool is_cut_ = false;
  std::map<std::size_t, std::shared_ptr<const analysis::Binding>> probed_;
};

}  // namespace

Json complete(const View& view, const Place& place) { return Completion(view, place).list(); }

}  // namespace hw::lsp
