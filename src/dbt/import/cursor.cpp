#include "dbt/import/cursor.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "dbt/import/draft.hpp"
#include "dbt/import/jinja.hpp"
#include "lineage/syntax/functions.hpp"

namespace hw::dbt {
namespace {

namespace ast = duck::syntax;
using duck::Token;
using Tokens = std::vector<Token>;

constexpr std::string_view kThis = "__dbt_this";
constexpr std::string_view kBlock = "__dbt_block";

/// A template with exactly one plain `{% if is_incremental() %}`.
struct Template {
  std::string outside;  ///< with kBlock where the block is, and a name for each expression
  std::string block;
};

std::optional<Template> split_template(const std::string& code) {
  if (count_in_jinja(code, "is_incremental") != 1) return std::nullopt;
  Template parts;
  bool inside = false;
  for (const Piece& piece : split_jinja(code)) {
    std::string& text = inside ? parts.block : parts.outside;
    if (piece.kind == Piece::Kind::Text) {
      text += piece.text;
    } else if (piece.kind == Piece::Kind::Expression) {
      if (inside && piece.text != "this") return std::nullopt;
      text += inside ? kThis : " __dbt_value ";
    } else if (inside) {
      if (piece.text != "endif") return std::nullopt;
      inside = false;
    } else if (replace_all(piece.text, " ", "") == "ifis_incremental()") {
      text.append("\n").append(kBlock).append("\n");
      inside = true;
    }
  }
  return parts.block.empty() ? std::nullopt : std::optional(parts);
}

/// `where c > (select max(d) from this)`, with the variations that people write.
class FilterReader {
 public:
  explicit FilterReader(const Tokens& tokens) : tokens_(tokens) {}

  bool read() {
    if (!take("where") && !take("and")) return false;
    for (bool more = true; more; more = take(".")) {
      if (!name(filtered.emplace_back())) return false;
    }
    if (!take(">")) return false;
    take("=");
    return with_default([&] { return subquery(); }) && interval() && at_ == tokens_.size();
  }

  ast::Names filtered;
  std::string stored;
  std::string overlap;

 private:
  bool take(std::string_view word) {
    if (at_ == tokens_.size() || !tokens_[at_].is(word)) return false;
    ++at_;
    return true;
  }

  bool name(std::string& into) {
    if (at_ == tokens_.size() || !tokens_[at_].is_name()) return false;
    into = tokens_[at_++].value();
    return true;
  }

  /// `coalesce(inner, literal)`, or `inner` alone. The literal matters only to an empty table.
  template <class Inner>
  bool with_default(Inner inner) {
    if (!take("coalesce")) return inner();
    const std::size_t close = duck::closing_bracket(tokens_, at_);
    if (!take("(") || !inner() || !interval() || !take(",")) return false;
    for (; at_ < close; ++at_) {
      if (tokens_[at_].is("select")) return false;
    }
    return take(")");
  }

  bool subquery() {
    const auto maximum = [&] {
      return take("max") && take("(") && name(stored) && (!take(".") || name(stored)) && take(")");
    };
    if (!take("(") || !take("select") || !with_default(maximum) || !interval() || !take("from") || !take(kThis))
      return false;
    std::string alias;
    if (take("as") || (at_ < tokens_.size() && tokens_[at_].is_name())) name(alias);
    return take(")");
  }

  /// An optional `- interval '3 days'` or `- interval 3 day`.
  bool interval() {
    if (!take("-")) return true;
    if (!overlap.empty() || !take("interval") || at_ == tokens_.size()) return false;
    std::vector<std::string> words = split(lower(trim(tokens_[at_++].value())), ' ');
    if (words.size() == 1 && !name(words.emplace_back())) return false;
    if (words.size() != 2 || parse_integer(words[0]).value_or(0) <= 0) return false;
    std::string unit = lower(words[1]);
    if (unit.ends_with('s')) unit.pop_back();
    overlap = words[0] + unit.substr(0, 1);
    return contains_name({"second", "minute", "hour", "day"}, unit);
  }

  const Tokens& tokens_;
  std::size_t at_ = 0;
};

std::size_t count_selects(const Tokens& tokens, std::size_t end) {
  return std::count_if(tokens.begin(), tokens.begin() + static_cast<std::ptrdiff_t>(end),
                       [](const Token& t) { return t.is("select"); });
}

/// The nearest of these words before `at` that is not inside brackets that close before it.
std::optional<std::size_t> nearest_before(const Tokens& tokens, std::size_t at, const std::vector<std::string>& words) {
  for (int depth = 0; at-- > 0;) {
    if (tokens[at].is(")")) ++depth;
    if (tokens[at].is("(")) depth = std::max(0, depth - 1);
    if (depth == 0 && tokens[at].kind == duck::TokenKind::Word && contains_name(words, tokens[at].text)) return at;
  }
  return std::nullopt;
}

/// Decides whether filtering the result gives the rows that filtering inside one SELECT does.
struct FilterPath {
  const Tokens& tokens;
  std::size_t filtered_select = 0;  ///< the number of SELECTs before it
  const ast::Names& filtered;

  /// The column of its FROM clause that a SELECT returns unchanged under this name.
  static std::optional<ast::Names> copied_from(const ast::Select& select, const std::string& name) {
    std::optional<ast::Names> by_star;
    for (const ast::Expression& item : select.items) {
      const auto* column = std::get_if<ast::ColumnRef>(&item.node);
      if (iequals(item.alias.empty() && column != nullptr ? column->path.back() : item.alias, name)) {
        return column != nullptr ? std::optional(column->path) : std::nullopt;
      }
      const auto* star = std::get_if<ast::Star>(&item.node);
      if (star == nullptr) continue;
      if (!star->replaced.empty() || !star->renamed.empty()) return std::nullopt;
      if (!by_star) by_star = star->table.empty() ? ast::Names{name} : ast::Names{star->table, name};
    }
    return by_star;
  }

  [[nodiscard]] bool is_filtered(const ast::Select& select) const {
    std::optional<std::size_t> offset;
    ast::any_part(select.items.front(),
                  [&](const ast::Expression& part) { return (offset = part.offset).has_value(); });
    const auto token = std::ranges::lower_bound(tokens, offset.value_or(0), {}, &Token::offset);
    const auto keyword = nearest_before(tokens, static_cast<std::size_t>(token - tokens.begin()), {"select"});
    return keyword && count_selects(tokens, *keyword) == filtered_select;
  }

  [[nodiscard]] bool is_read_once(const std::string& cte) const {
    std::size_t reads = 0;
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      const bool is_table = tokens[i - 1].is("from") || tokens[i - 1].is("join");
      if (is_table && tokens[i].is_name() && iequals(tokens[i].value(), cte) &&
          (i + 1 == tokens.size() || !tokens[i + 1].is(".")))
        ++reads;
    }
    return reads == 1;
  }

  [[nodiscard]] bool passes(const ast::Query& query, const std::string& name,
                            std::map<std::string, const ast::Cte*> ctes) const {
    for (const ast::Cte& cte : query.ctes) ctes[lower(cte.name)] = &cte;
    const auto* select = std::get_if<ast::Select>(&query.node);
    if (select == nullptr || !query.limits.empty() || !query.distinct_on.empty() || !select->groups.empty() ||
        select->group_by_all || !select->qualify.empty() ||
        std::ranges::any_of(select->items, lineage::syntax::combines_rows)) {
      return false;
    }
    const auto source = copied_from(*select, name);
    if (!source) return false;
    if (is_filtered(*select)) {
      const auto* where = select->where.empty() ? nullptr : std::get_if<ast::Call>(&select->where.front().node);
      const bool same_table = source->size() == 1 || filtered.size() == 1 || iequals(source->front(), filtered.front());
      return same_table && iequals(source->back(), filtered.back()) &&
             (where == nullptr || where->name != "conjunction_or");
    }
    if (!select->from.column_aliases.empty()) return false;
    if (const auto* derived = std::get_if<ast::DerivedTable>(&select->from.node))
      return passes(*derived->query, source->back(), ctes);
    const auto* named = std::get_if<ast::NamedTable>(&select->from.node);
    if (named == nullptr || named->path.size() != 1 || !is_read_once(named->path[0])) return false;
    const auto cte = ctes.extract(lower(named->path[0]));
    return cte && cte.mapped()->column_aliases.empty() && passes(*cte.mapped()->query, source->back(), ctes);
  }
};

}  // namespace

std::variant<Cursor, std::string> find_cursor(const Node& model, const ModelSql& parsed) {
  const auto parts = split_template(model.raw_code);
  const Tokens block = parts ? duck::tokenize(parts->block) : Tokens{};
  FilterReader filter(block);
  if (!filter.read()) {
    return "its `is_incremental()` logic is not one filter of the form `c > (select max(c) from {{ this }})`";
  }
  Cursor cursor{annotation_name(filter.stored), filter.overlap};

  Tokens compiled = duck::tokenize(parsed.sql.text());
  const std::string rendered_text = replace_all(parts->block, kThis, model.relation_name);
  const Tokens rendered = duck::tokenize(rendered_text);
  if (const auto found = std::ranges::search(compiled, rendered, {}, &Token::text, &Token::text)) {
    cursor.removal = Edit{found.front().offset, found.back().end() - found.front().offset};
    compiled.erase(found.begin(), found.end());
  }

  // The template's SELECTs are the compiled SQL's, in order, unless a macro or a loop has added some.
  const Tokens outside = duck::tokenize(parts->outside);
  const auto place = static_cast<std::size_t>(std::ranges::find(outside, kBlock, &Token::text) - outside.begin());
  const auto select = nearest_before(outside, place, {"select"});
  const auto clause = nearest_before(outside, place, {"select", "from", "join", "where", "having", "qualify"});
  const bool in_where = block.front().is("where") || (clause && outside[*clause].is("where"));
  if (!select || !in_where || count_selects(outside, outside.size()) != count_selects(compiled, compiled.size()) ||
      !FilterPath{compiled, count_selects(outside, *select), filter.filtered}.passes(*parsed.query, filter.stored,
                                                                                     {})) {
    return "its `is_incremental()` filter comes before rows are combined or its column is changed, so a cursor on the "
           "result could choose other rows";
  }
  return cursor;
}

}  // namespace hw::dbt
