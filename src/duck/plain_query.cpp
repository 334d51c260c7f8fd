#include "duck/plain_query.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"
#include "duck/statement.hpp"

namespace hw::duck {
namespace {

using Words = std::initializer_list<std::string_view>;

const Words kAfterFromClause = {"select", "where",   "group", "having", "order",     "limit", "offset",
                                "window", "qualify", "union", "except", "intersect", "fetch"};
const Words kJoinWords = {"join",    "left", "right", "inner", "full",       "cross", "on",
                          "natural", "semi", "anti",  "asof",  "positional", "using"};
/// These name tables or CTEs in other ways, need more of a table than its columns, or put its name into a column's.
const Words kUnusualWords = {"recursive", "table",       "describe",    "show",         "summarize",
                             "pivot",     "unpivot",     "pivot_wider", "pivot_longer", "insert",
                             "update",    "delete",      "merge",       "into",         "for",
                             "rowid",     "tablesample", "ordinality",  "columns"};

bool is_word_of(const Token& token, Words words) {
  return token.kind == TokenKind::Word && std::ranges::any_of(words, [&](std::string_view word) {
           return word.size() == token.text.size() && iequals(word, token.text);
         });
}

class PlainReader {
 public:
  explicit PlainReader(std::string_view query) : tokens_(tokenize(query)) {}

  std::optional<std::vector<PlainRead>> read() {
    if (!is_word_of(token(0), {"with", "select"})) return std::nullopt;
    for (; at_ < tokens_.size(); ++at_) {
      if (!(tokens_[at_].kind == TokenKind::Symbol ? take_symbol() : take_word())) return std::nullopt;
    }
    const auto names_schema = [&](const PlainRead& read) { return contains_name(qualifiers_, read.name.schema); };
    if (brackets_.size() > 1 || std::ranges::any_of(reads_, names_schema)) return std::nullopt;
    return std::move(reads_);
  }

 private:
  struct Bracket {
    bool may_read = false;    ///< it is the query, a CTE or a subquery in FROM, and so are all around it
    bool takes_from = false;  ///< as `extract(year FROM day)` does
    bool in_from = false;
  };

  /// Beyond either end, a token that is nothing.
  [[nodiscard]] Token token(std::size_t at) const { return at < tokens_.size() ? tokens_[at] : Token(); }

  [[nodiscard]] bool is_among_ctes() const { return brackets_.size() == 1 && !has_body_; }

  bool take_symbol() {
    const char symbol = tokens_[at_].text[0];
    if (symbol == '(' || symbol == '[' || symbol == '{') {
      const Token before = token(at_ - 1);
      const bool is_cte = is_among_ctes() && is_word_of(before, {"as", "materialized"});
      brackets_.push_back({is_cte, is_word_of(before, {"extract", "substring", "trim", "overlay"})});
      return !token(at_ + 1).is("desc");
    }
    if (symbol == ')' || symbol == ']' || symbol == '}') {
      if (brackets_.size() == 1) return false;
      const bool was_cte = brackets_.back().may_read;
      brackets_.pop_back();
      if (was_cte && is_among_ctes()) ctes_.push_back(next_cte_);
    }
    if (symbol == ',' && is_among_ctes()) next_cte_ = token(at_ + 1).value();
    if (symbol == ',' && brackets_.back().in_from) return take_table();
    return symbol != ';';
  }

  bool take_word() {
    const Token& word = tokens_[at_];
    const Token before = token(at_ - 1);
    if (word.is_name() && token(at_ + 1).is(".") && !contains_name(qualifiers_, word.value()))
      qualifiers_.push_back(word.value());
    if (iequals(word.text, "\"rowid\"") || is_word_of(word, kUnusualWords)) return false;
    if (word.kind != TokenKind::Word) return true;
    if (at_ == 0 && word.is("with")) next_cte_ = token(1).value();
    const bool is_from = word.is("from");
    if (!is_from && !word.is("join") && !is_word_of(word, kAfterFromClause)) return true;
    // There, even a keyword is a name.
    if (before.is(".") || before.is("as")) return false;
    if (brackets_.size() == 1) has_body_ = true;
    if (is_from && before.is("distinct") && is_word_of(token(at_ - 2), {"is", "not"})) return true;
    if (word.is("select")) brackets_.back().takes_from = false;
    if (is_from && brackets_.back().takes_from) return true;
    brackets_.back().in_from = is_from || word.is("join");
    return !brackets_.back().in_from || take_table();
  }

  /// Takes what follows FROM, JOIN or a comma, up to its alias.
  bool take_table() {
    const Token first = token(at_ + 1);
    if (first.is("(")) {
      brackets_.push_back({brackets_.back().may_read});
      return token(++at_ + 1).is("select");
    }
    std::size_t next = at_ + 1;
    const auto parts = read_dotted(tokens_, next);
    const Token after = token(next);
    if (after.is("(") || after.is(".") || after.is(":") || after.is("at")) return false;
    if (parts.size() == 1) return contains_name(ctes_, parts[0]);
    if (parts.size() != 2 || !brackets_.back().may_read) return false;
    const bool has_alias = after.is_name() && !is_word_of(after, kAfterFromClause) && !is_word_of(after, kJoinWords);
    if (!has_alias && !after.is_name() && !after.is(",") && !after.is(")") && next < tokens_.size()) return false;
    // Only a table, and no function, is held to the number of names in `t(a, b)`.
    if (has_alias && (token(next + 1).is("(") || (after.is("as") && token(next + 2).is("(")))) return false;
    at_ = next - 1;
    reads_.push_back({{parts[0], parts[1]}, first.offset, tokens_[at_].end() - first.offset, has_alias});
    return true;
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::vector<Bracket> brackets_{{.may_read = true}};
  bool has_body_ = false;
  std::string next_cte_;
  std::vector<std::string> ctes_;        ///< of the outermost WITH, once they are complete
  std::vector<std::string> qualifiers_;  ///< what stands before a dot, outside the tables' names
  std::vector<PlainRead> reads_;
};

}  // namespace

std::optional<std::vector<PlainRead>> plain_reads(std::string_view query) { return PlainReader(query).read(); }

}  // namespace hw::duck
