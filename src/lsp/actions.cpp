#include <fmt/core.h>

#include <algorithm>

#include "analysis/compile/script_rules.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "lsp/features.hpp"
#include "report/advice.hpp"

namespace hw::lsp {
namespace {

const Code kNoPreview{"HW1803", "this cannot be previewed",
                      "A preview runs a SQL model's query, a test's, or one of their CTEs on the tables in the lake. "
                      "A manual model writes, and a script runs only in `headwater run`."};

constexpr std::size_t kMostInLine = 4;

bool touches(const Span& a, const Span& b) {
  return a.offset <= b.offset + b.length && b.offset <= a.offset + a.length;
}

/// What lies between each pair of backticks.
std::vector<std::string> quoted_in(std::string_view text) {
  const auto parts = split(text, '`');
  std::vector<std::string> words;
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2) words.push_back(parts[i]);
  return words;
}

/// The part of a diagnostic's span that its suggestion is for: a name that its message quotes, or all of it.
std::optional<Span> misspelt(const Diagnostic& diagnostic, const std::string& suggestion) {
  const Span& span = diagnostic.span;
  const auto tokens = duck::tokenize(span.text());
  std::vector<std::string> quoted = quoted_in(diagnostic.message);
  std::ranges::reverse(quoted);
  for (const std::string& word : quoted) {
    const auto parts = parse_dotted(word.substr(word.starts_with('@') || word.starts_with('$') ? 1 : 0));
    for (std::size_t at = tokens.size(); parts && at-- > 0;) {
      const std::size_t first = at - 2 * (parts->size() - 1);
      if (first > at || !iequals(tokens[at].value(), parts->back()) || !iequals(tokens[first].value(), parts->front()))
        continue;
      const bool takes_sign = suggestion.starts_with('@') || suggestion.starts_with('$');
      const std::size_t start =
          takes_sign ? span.text().rfind(suggestion[0], tokens[first].offset) : tokens[first].offset;
      if (start == std::string::npos) continue;
      const std::size_t sign = !takes_sign && tokens[first].kind == duck::TokenKind::Parameter ? 1 : 0;
      return Span{span.file, span.offset + start + sign, tokens[at].end() - start - sign};
    }
  }
  const bool is_one_word = span.length > 0 && span.text().find_first_of(" \t\r\n{") == std::string::npos;
  return is_one_word ? std::optional(span) : std::nullopt;
}

std::string spelled_suggestion(const Diagnostic& diagnostic, const std::string& suggestion) {
  if (diagnostic.code->id == "HW0101" && !is_yaml(diagnostic.span.file->path)) return names::spell(suggestion);
  auto parts = diagnostic.code->id == "HW0102" ? parse_dotted(suggestion) : std::nullopt;
  if (!parts) return suggestion;
  for (std::string& part : *parts) part = names::spell(part);
  return join(*parts, ".");
}

Json editing_action(const View& view, const std::string& title, const char* kind, const Span& span,
                    const std::string& text) {
  Json action = {{"title", title}, {"kind", kind}};
  action["edit"]["changes"][view.positions.uri(span.file->path)] = Json::array({view.positions.edit(span, text)});
  return action;
}

void add_fixes(const View& view, const Span& range, Json& actions) {
  for (const Diagnostic& diagnostic : view.workspace.diagnostics()) {
    const SourcePtr& file = diagnostic.span.file;
    if (!file || file->path != range.file->path || file->text != range.file->text) continue;
    const std::size_t asks = diagnostic.help.find("did you mean `");
    const auto quoted =
        asks == std::string::npos ? std::vector<std::string>() : quoted_in(diagnostic.help.substr(asks));
    const auto wrong =
        !quoted.empty() && touches(diagnostic.span, range) ? misspelt(diagnostic, quoted[0]) : std::nullopt;
    if (!wrong) continue;
    const std::string right = spelled_suggestion(diagnostic, quoted[0]);
    Json action = editing_action(view, "Change to " + right, "quickfix", *wrong, right);
    action["diagnostics"] = Json::array({diagnostic_json(view.positions, diagnostic)});
    action["isPreferred"] = true;
    actions.push_back(std::move(action));
  }
}

bool binds_alike(const analysis::Binding& a, const analysis::Binding& b) {
  return same_shape(a.columns, b.columns) &&
         std::ranges::equal(a.facts.columns, b.facts.columns,
                            [](const auto& x, const auto& y) { return inputs_of(x.origin) == inputs_of(y.origin); });
}

void add_expansion(const View& view, const names::Script& script, const names::Star& star, Json& actions) {
  const Span span = script.span(star.item);
  const std::string_view line = span.line();
  const std::string_view before =
      line.substr(0, span.offset - static_cast<std::size_t>(line.data() - span.file->text.data()));
  const std::string_view indent = before.substr(0, before.find_first_not_of(" \t"));
  const std::string line_break = span.file->text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  const std::string margin = indent == before ? std::string(indent) : std::string(character_count(before), ' ');
  const bool fits_a_line = indent != before && star.spelled.size() <= kMostInLine;
  const std::string items = join(star.spelled, fits_a_line ? ", " : "," + line_break + margin);
  if (const auto original = view.probe(script.text)) {
    const auto expanded =
        view.probe(script.text.edited({{script.tokens[star.item.first].offset, script.sql(star.item).size(), items}}));
    if (!expanded || !binds_alike(*original, *expanded)) return;
  }
  actions.push_back(editing_action(view, "Expand * to " + count_of(std::ssize(star.spelled), "column"),
                                   "refactor.rewrite", span, items));
}

/// What can be previewed in a file, each with the text that stands for it.
std::vector<std::pair<Span, Json>> previews(const View& view, const names::Script& script) {
  const SourcePtr& file = script.text.file();
  const auto model = view.model_in(file);
  if (script.tokens.empty() || file->path.starts_with("macros/")) return {};
  if (model && view.project.nodes[*model].write.traits().runs_statements) return {};
  const std::string uri = view.positions.uri(file->path);
  const auto command = [](const std::string& name, Json arguments) {
    return Json{{"title", "Preview " + name}, {"command", kPreviewCommand}, {"arguments", std::move(arguments)}};
  };
  std::vector<std::pair<Span, Json>> found;
  std::map<std::string, std::size_t> seen;
  for (const names::Local& local : script.locals) {
    const std::string name = script.tokens[local.name].value();
    found.emplace_back(script.span(local.definition), command(name, Json::array({uri, name, seen[lower(name)]++})));
  }
  found.emplace_back(Span{file, 0, file->text.size()},
                     command(model ? view.project.nodes[*model].name.str() : "this query", Json::array({uri})));
  return found;
}

}  // namespace

Json diagnostic_json(const Positions& positions, const Diagnostic& diagnostic) {
  std::string message = diagnostic.message;
  for (const std::string& note : diagnostic.notes) message += "\n" + report::with_target(note);
  if (!diagnostic.help.empty()) message += "\nhelp: " + report::with_target(diagnostic.help);
  return {{"range", positions.range(diagnostic.span)},
          {"severity", static_cast<int>(diagnostic.severity) + 1},
          {"code", diagnostic.code->id},
          {"source", "headwater"},
          {"message", redact(message)}};
}

Json code_actions(const View& view, const Span& range) {
  Json actions = Json::array();
  add_fixes(view, range, actions);
  const ScriptPtr script = view.script_in(range.file);
  if (!script) return actions;
  for (const names::Star& star : script->stars) {
    if (!star.shape.is_open && !star.spelled.empty() && script->is_written(star.item) &&
        touches(script->span(star.item), range))
      add_expansion(view, *script, star, actions);
  }
  for (auto& [span, command] : previews(view, *script)) {
    if (touches(span, range)) actions.push_back({{"title", command["title"]}, {"command", command}});
  }
  return actions;
}

Json code_lenses(const View& view, const SourcePtr& file) {
  Json lenses = Json::array();
  const ScriptPtr script = view.script_in(file);
  if (!script) return lenses;
  for (auto& [span, command] : previews(view, *script))
    lenses.push_back({{"range", view.positions.range({file, span.offset, 0})}, {"command", std::move(command)}});
  return lenses;
}

analysis::Script preview_script(const View& view, const SourcePtr& file, const std::string& cte, std::size_t nth) {
  const ScriptPtr script = view.script_in(file);
  if (!script || previews(view, *script).empty()) throw Failure(kNoPreview, file->path + " holds no query to preview");
  std::optional<MappedText> text = cte.empty() ? std::optional(script->text) : std::nullopt;
  for (std::size_t i = 0; i < script->locals.size() && !text; ++i) {
    if (iequals(script->tokens[script->locals[i].name].value(), cte) && nth-- == 0) text = script->cut_to_local(i);
  }
  if (!text) throw Failure(kNoPreview, fmt::format("{} has no CTE `{}`", file->path, cte));
  const auto model = view.model_in(file);
  const bool has_windows = model && view.project.nodes[*model].write.traits().has_windows;
  analysis::Script compiled = view.analysis.compiler->compile(
      *text, has_windows ? analysis::window_variables({Instant(), now()}) : project::Variables());
  analysis::check_query_script(compiled, file, false);
  return compiled;
}

}  // namespace hw::lsp
