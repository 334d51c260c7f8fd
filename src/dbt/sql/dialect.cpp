#include "dbt/sql/dialect.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "duck/lexer.hpp"

namespace hw::dbt {
namespace {

using duck::Token;
using duck::TokenKind;
using Tokens = std::vector<Token>;

std::size_t end_of(std::string_view text, std::size_t from, std::string_view mark) {
  const std::size_t found = text.find(mark, from);
  return found == std::string_view::npos ? text.size() : found + mark.size();
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The text between `mark` at `open` and the next one, with where that ends. Only an escaped mark is unescaped.
std::pair<std::string, std::size_t> read_quoted(std::string_view text, std::size_t open, std::string_view mark,
                                                bool backslashes) {
  std::string inside;
  for (std::size_t at = open + mark.size(); at < text.size(); ++at) {
    if (backslashes && text[at] == '\\' && at + 1 < text.size()) {
      if (text[at + 1] != mark[0]) inside += '\\';
      inside += text[++at];
    } else if (!text.substr(at).starts_with(mark)) {
      inside += text[at];
    } else if (mark.size() == 1 && text.substr(at + 1).starts_with(mark)) {
      inside += text[++at];
    } else {
      return {inside, at + mark.size()};
    }
  }
  return {inside, text.size()};
}

/// Respells the string or name that starts at `at`.
Edit quoted_edit(std::string_view text, std::size_t at, const Warehouse& warehouse) {
  const bool is_name = text[at] == '`' || (text[at] == '"' && !warehouse.backticks);
  const std::string triple(3, text[at]);
  const bool is_triple = !is_name && warehouse.adapter == "bigquery" && text.substr(at).starts_with(triple);
  std::size_t start = at;
  while (warehouse.backticks && start > 0 && is_word_character(text[start - 1])) --start;
  const std::string prefix = lower(text.substr(start, at - start));
  if (!contains_name({"r", "b", "rb", "br"}, prefix) || is_name) start = at;
  const bool raw = start != at && prefix != "b" && warehouse.adapter != "bigquery";
  const auto [inside, end] = read_quoted(text, at, std::string_view(triple).substr(0, is_triple ? 3 : 1),
                                         warehouse.backslash_escapes && !is_name && !raw);
  return {start, end - start, quote(inside, is_name ? '"' : '\'')};
}

bool is_date_part(const Token& token) {
  static const std::vector<std::string> kParts = split(
      "century d date day dayofmonth dayofweek dayofweekiso dayofyear days dd decade dow doy dw dy epoch "
      "epoch_microsecond epoch_millisecond epoch_nanosecond epoch_second h hh hour hours hr hrs isoweek isoyear m mi "
      "microsecond microseconds millennium millisecond milliseconds min mins minute minutes mm mon mons month months "
      "ms "
      "msec nanosecond nanoseconds ns q qtr qtrs quarter quarters s sec second seconds secs ss us usec w week weekday "
      "weekiso weekofyear weeks wk woy y year yearofweek yearofweekiso years yr yrs yy yyyy",
      ' ');
  return token.kind == TokenKind::Word && contains_name(kParts, token.text);
}

/// Which argument of a function, counted from 0, is a date part.
std::optional<std::size_t> date_part_place(const std::string& name, std::size_t arguments, const Warehouse& warehouse) {
  if (name == "last_day") return 1;
  if (warehouse.adapter == "bigquery") {
    if (name.ends_with("_trunc") && name != "ip_trunc") return 1;
    return contains_name({"date_diff", "datetime_diff", "time_diff", "timestamp_diff"}, name) ? std::optional(2)
                                                                                              : std::nullopt;
  }
  const bool first = arguments == 3
                         ? contains_name({"dateadd", "date_add", "datediff", "date_diff", "timeadd", "timediff",
                                          "timestampadd", "timestampdiff"},
                                         name)
                         : contains_name({"date_part", "datepart", "datename", "datetrunc", "date_trunc"}, name);
  return first ? std::optional(0) : std::nullopt;
}

void date_part_edit(const Tokens& tokens, std::size_t name, const Warehouse& warehouse, Edits& edits) {
  const std::string function = lower(tokens[name].text);
  if (!function.starts_with("date") && !function.starts_with("time") && function != "last_day") return;
  const std::size_t close = duck::closing_bracket(tokens, name + 1);
  if (close == tokens.size()) return;
  std::vector<std::size_t> separators{name + 1};
  for (std::size_t i = name + 2; i < close; ++i) {
    if (tokens[i].is("(") || tokens[i].is("["))
      i = duck::closing_bracket(tokens, i);
    else if (tokens[i].is(","))
      separators.push_back(i);
  }
  separators.push_back(close);
  const auto place = date_part_place(function, separators.size() - 1, warehouse);
  if (!place || *place + 1 >= separators.size()) return;
  const std::size_t first = separators[*place] + 1;
  const std::size_t last = separators[*place + 1] - 1;
  const bool week_start = last == first + 3 && tokens[first].is("week") && tokens[first + 1].is("(");
  if (!week_start && (first != last || !is_date_part(tokens[first]))) return;
  const std::string word = lower(tokens[first].text) + (week_start ? " " + lower(tokens[first + 2].text) : "");
  edits.push_back({tokens[first].offset, tokens[last].end() - tokens[first].offset, quote(word, '\'')});
}

/// `a:b` becomes `a['b']`. DuckDB would read it as the column `b` under the alias `a`.
void path_edit(const Tokens& tokens, std::size_t colon, Edits& edits) {
  if (colon == 0 || colon + 1 == tokens.size()) return;
  const Token& before = tokens[colon - 1];
  const Token& after = tokens[colon + 1];
  if (!after.is_name() || !(before.is_name() || before.is(")") || before.is("]"))) return;
  const std::size_t start = tokens[colon].offset;
  edits.push_back({start, after.end() - start, "[" + quote(after.value(), '\'') + "]"});
}

/// DuckDB's parser reads `f(*)` and `f(t.*)` as `f()`, unless the star leaves out some column.
void star_argument_edit(const Tokens& tokens, std::size_t name, Edits& edits) {
  std::size_t star = name + 2;
  while (star + 1 < tokens.size() && tokens[star].is_name() && tokens[star + 1].is(".")) star += 2;
  if (star + 1 >= tokens.size() || !tokens[star].is("*") || !tokens[star + 1].is(")")) return;
  const bool counts_rows = star == name + 2 && contains_name({"count", "count_big"}, tokens[name].text);
  if (!counts_rows) edits.push_back({tokens[star].end(), 0, " EXCLUDE (__no_column__)"});
}

}  // namespace

Edits quote_edits(std::string_view text, const Warehouse& warehouse) {
  Edits edits;
  if (!warehouse.backticks && !warehouse.backslash_escapes) return edits;
  const bool snowflake = warehouse.adapter == "snowflake";
  const bool bigquery = warehouse.adapter == "bigquery";
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    std::size_t end = at + 1;
    if (rest.starts_with("--") || (snowflake && rest.starts_with("//")) || (bigquery && rest[0] == '#')) {
      end = end_of(text, at, "\n");
      if (rest[0] != '-') edits.push_back({at, 1, "--"});
    } else if (rest.starts_with("/*")) {
      // DuckDB's comments nest.
      end = end_of(text, at + 2, "*/");
      if (snowflake || bigquery) edits.push_back({at, end - at, " "});
    } else if (snowflake && rest.starts_with("$$")) {
      end = end_of(text, at + 2, "$$");
    } else if (rest[0] == '\'' || rest[0] == '"' || (rest[0] == '`' && warehouse.backticks)) {
      edits.push_back(quoted_edit(text, at, warehouse));
      end = edits.back().offset + edits.back().length;
    }
    at = end;
  }
  return edits;
}

Edits word_edits(std::string_view text, const Warehouse& warehouse) {
  Edits edits;
  if (warehouse.is_duckdb()) return edits;
  const Tokens tokens = duck::tokenize(text);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const bool opens = i + 1 < tokens.size() && tokens[i + 1].is("(");
    const bool after_dot = i > 0 && tokens[i - 1].is(".");
    const auto respell = [&](const char* word) { edits.push_back({token.offset, token.text.size(), word}); };
    if (token.is(":") && warehouse.colon_paths) path_edit(tokens, i, edits);
    if (token.kind != TokenKind::Word) continue;
    if (opens && warehouse.bare_date_parts) date_part_edit(tokens, i, warehouse, edits);
    if (opens && token.is("except") && i > 0 && tokens[i - 1].is("*")) respell("exclude");
    if (opens) star_argument_edit(tokens, i, edits);
    if (opens && token.is("safe_cast")) respell("try_cast");
    // DuckDB's ARRAY needs the type of its elements.
    if (token.is("array") && warehouse.adapter == "snowflake" && i > 0 &&
        (tokens[i - 1].is(":") || tokens[i - 1].is("as")))
      respell("arrays");
    if (!opens && !after_dot && token.is("sysdate") && warehouse.adapter == "redshift") respell("now()");
    if (!opens && !after_dot && token.is("current_datetime") && warehouse.adapter == "bigquery") respell("now()");
  }
  return edits;
}

std::string without_ephemeral_ctes(const std::string& text, const Warehouse& warehouse) {
  if (text.find(kEphemeralPrefix) == std::string::npos) return text;
  const MappedText quoted = MappedText(text).edited(quote_edits(text, warehouse));
  const Tokens tokens = duck::tokenize(quoted.text());
  std::string result = text;
  const auto blank = [&](std::size_t first, std::size_t last) {
    const std::size_t end = quoted.file_end(tokens[last].end());
    for (std::size_t at = quoted.file_offset(tokens[first].offset); at < std::min(end, result.size()); ++at) {
      if (result[at] != '\n') result[at] = ' ';
    }
  };
  const auto with = std::ranges::find_if(tokens, [](const Token& token) { return token.is("with"); });
  const auto start = static_cast<std::size_t>(with - tokens.begin());
  std::size_t at = start + 1;
  if (at < tokens.size() && tokens[at].is("recursive")) ++at;
  while (at + 2 < tokens.size() && tokens[at].text.starts_with(kEphemeralPrefix) && tokens[at + 2].is("(")) {
    const std::size_t close = duck::closing_bracket(tokens, at + 2);
    if (close + 1 >= tokens.size()) break;
    if (!tokens[close + 1].is(",")) {
      blank(start, close);
      break;
    }
    blank(at, close + 1);
    at = close + 2;
  }
  return result;
}

}  // namespace hw::dbt
