#include "dbt/import/jinja.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "dbt/import/draft.hpp"

namespace hw::dbt {
namespace {

/// The code of every macro that a node calls, however deeply.
std::string macro_code(const Manifest& manifest, const Node& node) {
  std::string code;
  std::set<std::string> seen;
  for (std::vector<std::string> waiting = node.macros; !waiting.empty();) {
    const auto found = manifest.macros.find(waiting.back());
    waiting.pop_back();
    if (found == manifest.macros.end() || !seen.insert(found->first).second) continue;
    code += found->second.code;
    waiting.insert(waiting.end(), found->second.macros.begin(), found->second.macros.end());
  }
  return code;
}

/// Whether a hook leaves every row and setting as it is.
bool is_harmless(const std::string& hook) {
  const std::size_t key = hook.find("\"sql\":\"");
  const std::string text = replace_all(key == std::string::npos ? hook : hook.substr(key + 7), "\\n", " ");
  const auto tokens = duck::tokenize(text);
  if (tokens.size() < 2 || text.find(';') != std::string::npos) return false;
  return contains_name({"analyze", "checkpoint", "comment", "grant", "vacuum"}, tokens[0].text) ||
         (tokens[0].is("create") && tokens[1].is("index"));
}

}  // namespace

std::vector<Piece> split_jinja(std::string_view code) {
  std::vector<Piece> pieces;
  while (!code.empty()) {
    std::size_t open = code.find('{');
    while (open != std::string_view::npos && code.substr(open + 1, 1).find_first_of("{%#") != 0)
      open = code.find('{', open + 1);
    pieces.push_back({Piece::Kind::Text, std::string(code.substr(0, open))});
    if (open == std::string_view::npos) break;
    const char mark = code[open + 1];
    const std::size_t close = std::min(code.size(), code.find(mark == '{' ? "}}" : std::string{mark, '}'}, open + 2));
    std::string_view inside = code.substr(open + 2, close - open - 2);
    if (inside.starts_with('-')) inside.remove_prefix(1);
    if (inside.ends_with('-')) inside.remove_suffix(1);
    if (mark != '#')
      pieces.push_back({mark == '{' ? Piece::Kind::Expression : Piece::Kind::Statement, std::string(trim(inside))});
    code.remove_prefix(std::min(code.size(), close + 2));
  }
  return pieces;
}

std::size_t count_in_jinja(std::string_view code, std::string_view word) {
  std::size_t count = 0;
  for (const Piece& piece : split_jinja(code)) {
    if (piece.kind == Piece::Kind::Text) continue;
    count +=
        std::ranges::count_if(duck::tokenize(piece.text), [&](const duck::Token& token) { return token.is(word); });
  }
  return count;
}

void check_jinja(const Manifest& manifest, const Node& node, Draft& draft) {
  const std::string macros = macro_code(manifest, node);
  const auto uses = [&](const char* word) {
    return count_in_jinja(node.raw_code, word) + count_in_jinja(macros, word) > 0;
  };
  for (const char* word : {"run_started_at", "invocation_id", "now", "utcnow", "today"}) {
    const bool is_python_clock = word[0] != 'r' && word[0] != 'i';
    if (uses(word) && (!is_python_clock || uses("modules"))) {
      draft.blockers.push_back(
          fmt::format("its Jinja uses `{}`, which the compiled SQL has frozen at one run's value", word));
    }
  }
  if (!manifest.is_for_builds && (uses("which") || uses("invocation_args_dict"))) {
    draft.blockers.emplace_back(
        "its Jinja asks which command is running, and the compiled SQL may not be what `dbt build` runs; import the "
        "project's folder with no manifest in it");
  }
  if (node.materialized() == "incremental" && count_in_jinja(macros, "is_incremental") > 0) {
    draft.blockers.emplace_back(
        "a macro that it calls asks `is_incremental()`, and the compiled SQL has only one answer");
  }
  if (uses("var") || uses("env_var") || uses("target")) {
    draft.notes.emplace_back(
        "its variables and target are fixed as they were when it was compiled; `vars:` and `$name` can replace them");
  }
  if (uses("run_query") || uses("statement") || uses("get_columns_in_relation")) {
    draft.notes.emplace_back("its Jinja queries the database, and the answer is fixed as it was when it was compiled");
  }
}

void check_hooks(const Node& node, Draft& draft) {
  for (const char* key : {"pre-hook", "post-hook", "pre_hook", "post_hook", "sql_header"}) {
    const std::vector<std::string> hooks = node.config.list(key);
    if (hooks.empty()) continue;
    if (std::ranges::all_of(hooks, is_harmless)) {
      draft.notes.push_back(fmt::format("its {} changes no rows, and is left out", key));
    } else {
      draft.blockers.push_back(fmt::format("its {} may change its rows; `@materialize manual` runs statements", key));
    }
  }
}

}  // namespace hw::dbt
