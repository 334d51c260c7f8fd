#include "lineage/names/cursor.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace hw::lineage::names {

bool is_reserved(const duck::Token& token) {
  // Those of `duckdb_keywords()` that are reserved, or may name only a type or a function.
  static const std::set<std::string> kWords = [] {
    const auto words = split(
        "all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check "
        "collate collation column concurrently constraint create cross default deferrable desc describe distinct do "
        "else end except false fetch for foreign freeze from full glob group having ilike in initially inner intersect "
        "into is isnull join lambda lateral leading left like limit natural not notnull null offset on only or order "
        "outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning right "
        "select semi show similar some summarize symmetric table tablesample then to trailing true union unique unpack "
        "unpivot using variadic verbose when where window with",
        ' ');
    return std::set(words.begin(), words.end());
  }();
  return token.kind == duck::TokenKind::Word && kWords.contains(lower(token.text));
}

Cursor::Cursor(const std::vector<duck::Token>& tokens) : tokens_(tokens), close_(tokens.size()), after_(tokens.size()) {
  const auto closes = [&](std::size_t at) { return is_any(at, {")", "]", "}"}); };
  std::ptrdiff_t unclosed = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) unclosed += opens(i) ? 1 : closes(i) ? -1 : 0;
  std::vector<std::size_t> open;
  const auto end_bracket = [&](std::size_t close, std::size_t after) {
    close_[open.back()] = close;
    after_[open.back()] = after;
    open.pop_back();
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    after_[i] = i + 1;
    for (; unclosed > 0 && !open.empty() && cannot_hold(open.back(), i); --unclosed) end_bracket(i, i);
    if (opens(i)) open.push_back(i);
    if (closes(i) && !open.empty()) end_bracket(i, i + 1);
  }
  while (!open.empty()) end_bracket(tokens.size(), tokens.size());
}

bool Cursor::cannot_hold(std::size_t open, std::size_t at) const {
  return is(at, ";") || (is_keyword(at, {"from"}) && !starts_query({open + 1, at + 1}) &&
                         !is_any(open - 1, {"extract", "substring", "trim", "overlay"}));
}

bool Cursor::is(std::size_t at, std::string_view word) const {
  return at < tokens_.size() && tokens_[at].text.size() == word.size() && tokens_[at].is(word);
}

bool Cursor::is_any(std::size_t at, std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return is(at, word); });
}

/// With a space between them, the dot is more likely where someone is typing.
bool Cursor::follows_dot(std::size_t at) const {
  return is(at - 1, ".") && tokens_[at - 1].end() == tokens_[at].offset;
}

bool Cursor::is_keyword(std::size_t at, std::initializer_list<std::string_view> words) const {
  if (!is_any(at, words)) return false;
  if (tokens_[at].kind != duck::TokenKind::Word) return true;
  if (follows_dot(at) || (is(at - 1, "as") && (at + 1 == tokens_.size() || is_any(at + 1, {",", "from", ")"}))))
    return false;
  if (is(at, "from")) return !is(at - 1, "distinct") || !is_any(at - 2, {"is", "not"});
  return !is_any(at, {"group", "order"}) || is(at + 1, "by");
}

bool Cursor::is_name(std::size_t at) const {
  return at < tokens_.size() && tokens_[at].is_name() && (follows_dot(at) || !is_reserved(tokens_[at]));
}

bool Cursor::starts_query(Range range) const {
  std::size_t at = range.first;
  while (at < range.end && is(at, "(")) ++at;
  if (at >= range.end || !is_any(at, {"select", "with", "from", "values", "pivot", "unpivot"})) return false;
  // `((select 1) + 2)` only starts with one.
  const std::size_t after = next(range.first);
  return at == range.first || after >= range.end || is_any(after, {"union", "except", "intersect", "order", "limit"});
}

std::size_t Cursor::find(Range range, std::initializer_list<std::string_view> words) const {
  for (std::size_t at = range.first; at < range.end; at = next(at)) {
    if (is_keyword(at, words)) return at;
  }
  return range.end;
}

std::vector<Range> Cursor::split(Range range, std::string_view separator) const {
  std::vector<Range> parts;
  while (!range.empty()) {
    const std::size_t end = find(range, {separator});
    if (end > range.first) parts.push_back({range.first, end});
    range.first = end + 1;
  }
  return parts;
}

std::vector<std::size_t> Cursor::dotted(Range range) const {
  std::vector<std::size_t> parts;
  for (std::size_t at = range.first; at < range.end && is_name(at); at += 2) {
    parts.push_back(at);
    if (!is(at + 1, ".")) break;
  }
  return parts;
}

}  // namespace hw::lineage::names
