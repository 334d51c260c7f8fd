#include "duck/query_outline.hpp"

#include <algorithm>
#include <initializer_list>
#include <unordered_map>

#include "base/text.hpp"

namespace hw::duck {
namespace {

bool is_any(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.is(word); });
}

bool is_clock(const Token& token) {
  return is_any(token, {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"});
}

/// Any other call may be a macro that reads the clock.
bool is_fixed_call(const Token& token) {
  return type_id_named(token.text) || is_any(token, {"cast", "try_cast", "interval", "make_date", "make_timestamp",
                                                     "date_trunc", "strptime", "string_split", "range"});
}

}  // namespace

/// What lies between one pair of brackets.
struct QueryOutline::Scope {
  Clause clause = Clause::None;
  bool in_join_condition = false;
  /// Where its select items go, if they can be the query's columns.
  std::vector<Item>* items = nullptr;
  std::size_t item_start = 0;
};

QueryOutline::QueryOutline(std::string_view text) : tokens_(tokenize(text)), in_join_condition_(tokens_.size()) {
  std::vector<Scope> scopes = {{.items = &outer_items_}};
  for (std::size_t i = 0; i < tokens_.size() && balanced_; ++i) {
    Scope& scope = scopes.back();
    in_join_condition_[i] = scope.in_join_condition;
    const char symbol = tokens_[i].kind == TokenKind::Symbol ? tokens_[i].text.front() : ' ';
    if (symbol == '(' || symbol == '[' || symbol == '{') {
      const bool feeds = scope.items != nullptr && (scope.clause == Clause::None || scope.clause == Clause::From);
      scopes.push_back({.in_join_condition = scope.in_join_condition, .items = feeds ? &inner_items_ : nullptr});
    } else if (symbol == ')' || symbol == ']' || symbol == '}') {
      end_item(scope, i);
      balanced_ = scopes.size() > 1;
      if (balanced_) scopes.pop_back();
    } else if (symbol == ',' || symbol == ';') {
      end_item(scope, i);
    } else if (tokens_[i].kind == TokenKind::Word) {
      read_token(i, scope);
    }
  }
  end_item(scopes.back(), tokens_.size());
  balanced_ = balanced_ && scopes.size() == 1;
}

void QueryOutline::read_token(std::size_t index, Scope& scope) {
  const Token& token = tokens_[index];
  const auto follows = [&](std::initializer_list<std::string_view> words) {
    return index > 0 && is_any(tokens_[index - 1], words);
  };
  std::optional<Clause> next;
  if (token.is("select")) {
    next = Clause::Select;
  } else if (token.is("join") || (token.is("from") && !follows({"distinct"}))) {
    next = Clause::From;
  } else if (token.is("on") && scope.clause == Clause::From) {
    next = Clause::On;
  } else if (is_any(token, {"where", "group", "having", "window", "qualify", "order", "limit", "union", "except",
                            "intersect"})) {
    if (!follows({"within"})) next = Clause::Other;
  } else if (scope.clause == Clause::Select && index == scope.item_start && is_any(token, {"distinct", "all", "on"})) {
    scope.item_start = 1 + (token.is("on") ? closing_bracket(tokens_, index + 1) : index);
  }
  if (!next || follows({".", "as"})) return;
  end_item(scope, index);
  // The first branch of a set operation names the columns.
  if (is_any(token, {"union", "except", "intersect"})) scope.items = nullptr;
  scope.clause = *next;
  scope.in_join_condition = next == Clause::On;
}

void QueryOutline::end_item(Scope& scope, std::size_t end) {
  if (scope.clause == Clause::Select && scope.items != nullptr && scope.item_start < end) {
    scope.items->push_back({scope.item_start, end});
  }
  scope.item_start = end + 1;
}

std::optional<std::size_t> QueryOutline::token_at(std::size_t offset) const {
  const auto found = std::ranges::lower_bound(tokens_, offset, {}, &Token::offset);
  if (found == tokens_.end() || found->offset != offset) return std::nullopt;
  return found - tokens_.begin();
}

bool QueryOutline::is_cast_at(std::size_t offset) const {
  const auto index = token_at(offset);
  return index && is_any(tokens_[*index], {"cast", "try_cast", ":"});
}

bool QueryOutline::is_in_join_condition(std::size_t offset) const {
  const auto index = token_at(offset);
  return index && in_join_condition_[*index];
}

bool QueryOutline::has_fixed_arguments(std::string_view function) const {
  bool found = false;
  for (std::size_t call = 0; call + 1 < tokens_.size(); ++call) {
    if (!tokens_[call + 1].is("(") || !iequals(tokens_[call].value(), function)) continue;
    found = true;
    const std::size_t close = std::min(closing_bracket(tokens_, call + 1), tokens_.size() - 1);
    for (std::size_t i = call + 2; i < close; ++i) {
      const Token& token = tokens_[i];
      if (is_clock(token) || (token.is_name() && tokens_[i + 1].is("(") && !is_fixed_call(token))) return false;
    }
  }
  return found;
}

std::string QueryOutline::name_of(const Item& item) const {
  const bool alias_first =
      item.end - item.first > 2 && tokens_[item.first + 1].is(":") && !tokens_[item.first + 2].is(":");
  const Token& name = tokens_[alias_first ? item.first : item.end - 1];
  return name.is_name() ? lower(name.value()) : "";
}

bool QueryOutline::is_star(const Item& item) const {
  for (std::size_t i = item.first; i < item.end; ++i) {
    if (tokens_[i].is("*") && (i == item.first || tokens_[i - 1].is("."))) return true;
    if (is_any(tokens_[i], {"columns", "unnest"}) && i + 1 < item.end && tokens_[i + 1].is("(")) return true;
  }
  return false;
}

bool QueryOutline::is_cast(const Item& item) const {
  std::size_t rest = item.first;
  if (is_any(tokens_[rest], {"cast", "try_cast"})) {
    rest = closing_bracket(tokens_, rest + 1) + 1;
  } else {
    while (rest < item.end && (tokens_[rest].is_name() || tokens_[rest].is("."))) ++rest;
    if (rest + 2 >= item.end || !tokens_[rest].is(":") || !tokens_[rest + 1].is(":")) return false;
    if (is_any(tokens_[item.first], {"not", "case"})) return false;
  }
  // Only a type and an alias may follow.
  for (; rest < item.end; ++rest) {
    const Token& token = tokens_[rest];
    if (token.kind == TokenKind::String) return false;
    if (token.kind == TokenKind::Symbol && !is_any(token, {":", "(", ")", ","})) return false;
    if (is_any(token, {"is", "isnull", "notnull", "and", "or", "in", "like", "ilike", "glob", "similar", "at"})) {
      return false;
    }
  }
  return true;
}

ColumnPlace QueryOutline::place_of(const Item& item, bool is_outermost) const {
  const std::size_t offset = tokens_[item.first].offset;
  return {offset, tokens_[item.end - 1].end() - offset, is_outermost && is_cast(item)};
}

std::vector<std::optional<ColumnPlace>> QueryOutline::place(const Columns& columns) const {
  std::vector<std::optional<ColumnPlace>> places;
  if (outer_items_.size() == columns.size() && (columns.size() > 1 || inner_items_.empty())) {
    for (const Item& item : outer_items_) places.emplace_back(place_of(item, true));
    return places;
  }
  std::unordered_map<std::string, ColumnPlace> named;
  for (const Item& item : inner_items_) named.insert_or_assign(name_of(item), place_of(item, false));
  for (const Item& item : outer_items_) named.insert_or_assign(name_of(item), place_of(item, true));
  auto other = std::ranges::find_if(outer_items_, [&](const Item& item) { return is_star(item); });
  if (other == outer_items_.end()) other = outer_items_.begin();
  for (const Column& column : columns) {
    std::optional<ColumnPlace>& place = places.emplace_back();
    if (const auto found = named.find(lower(column.name)); found != named.end()) {
      place = found->second;
    } else if (other != outer_items_.end()) {
      place = place_of(*other, columns.size() == 1);
    }
  }
  return places;
}

}  // namespace hw::duck
