#include "project/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "project/config_reader.hpp"

namespace hw::project {

const Code kMalformedOption{
    "HW0021", "an annotation or option is malformed",
    "The help shows the form that it takes. Quote a name or a value as in SQL if it holds a space, a comma or `=`: "
    "\"Order Id\", 'on hold'. End a line with a backslash to go on in the next comment."};

namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_quote(char c) { return c == '"' || c == '\''; }

Span inside_quotes(const ConfigValue& scalar) {
  const Span& span = scalar.span;
  return scalar.quoted && span.length == scalar.text.size() + 2 ? Span{span.file, span.offset + 1, span.length - 2}
                                                                : span;
}

}  // namespace

Scanner::Scanner(std::string text, Span span, std::string_view usage)
    : text_(std::move(text)), span_(std::move(span)), usage_(usage) {
  skip_spaces();
}

Scanner::Scanner(const ConfigValue& scalar, std::string_view usage)
    : Scanner(text_of(scalar, "this option").value, inside_quotes(scalar), usage) {}

void Scanner::skip_spaces() {
  while (!at_end() && is_space(text_[at_])) ++at_;
}

Span Scanner::span_of(std::size_t from, std::size_t to) const {
  return text_.size() == span_.length ? Span{span_.file, span_.offset + from, to - from} : span_;
}

void Scanner::fail(const std::string& message, const Span& span) const {
  throw Failure(kMalformedOption, message, span, fmt::format("write `{}`", usage_));
}

void Scanner::fail_expecting(std::string_view what) const {
  if (at_end()) fail(fmt::format("{} is missing", what), span_);
  std::size_t end = at_ + 1;
  while (end < text_.size() && !is_space(text_[end])) ++end;
  fail(fmt::format("expected {}, but found `{}`", what, text_.substr(at_, end - at_)), span_of(at_, end));
}

std::size_t Scanner::bare_end(std::string_view stops) const {
  std::size_t end = at_;
  for (; end < text_.size(); ++end) {
    const auto pair = std::string_view(text_).substr(end, 2);
    if (is_space(pair[0]) || is_quote(pair[0]) || stops.find(pair[0]) != std::string_view::npos) break;
    if (pair == "->" || pair == "<-" || (pair == "--" && end == at_)) break;
  }
  return end;
}

bool Scanner::at_argument() const {
  std::size_t end = bare_end(",=");
  if (end == at_) return false;
  while (end < text_.size() && is_space(text_[end])) ++end;
  return end < text_.size() && text_[end] == '=';
}

bool Scanner::take(std::string_view symbol) {
  if (!std::string_view(text_).substr(at_).starts_with(symbol)) return false;
  at_ += symbol.size();
  skip_spaces();
  return true;
}

void Scanner::expect(std::string_view symbol) {
  if (!take(symbol)) fail_expecting(fmt::format("`{}`", symbol));
}

void Scanner::expect_end() {
  if (at_end()) return;
  const Word left = rest("");
  fail(fmt::format("`{}` is left over", left.value), left.span);
}

std::string Scanner::piece(std::string_view what, std::string_view stops) {
  const std::size_t start = at_;
  if (at_end() || !is_quote(text_[at_])) {
    if (bare_end(stops) == start) fail_expecting(what);
    at_ = bare_end(stops);
    return text_.substr(start, at_ - start);
  }
  const char mark = text_[at_];
  std::string value;
  for (++at_; !at_end(); ++at_) {
    const bool at_mark = text_[at_] == mark;
    if (at_mark) ++at_;
    if (at_mark && (at_end() || text_[at_] != mark)) {
      if (value.empty() && mark == '"') fail("a name cannot be empty", span_of(start, at_));
      return value;
    }
    value += text_[at_];
  }
  fail("this quote is never closed", span_of(start, at_));
}

Word Scanner::finish(std::string value, std::size_t start) {
  Word word{std::move(value), span_of(start, at_)};
  skip_spaces();
  return word;
}

Word Scanner::word(std::string_view what) {
  const std::size_t start = at_;
  return finish(piece(what, ",="), start);
}

std::vector<Word> Scanner::words(std::string_view what) {
  std::vector<Word> all = {word(what)};
  while (take(",")) {
    if (at_argument()) fail_expecting(fmt::format("{} after the comma", what));
    all.push_back(word(what));
  }
  return all;
}

Word Scanner::entity(std::string_view what) {
  const std::size_t start = at_;
  const auto ended = [&] { return at_end() || is_space(text_[at_]); };
  std::string first = piece(what, "");
  if (ended() && !first.empty()) return finish(std::move(first), start);
  do {
    piece(what, "");
  } while (!ended());
  return finish(text_.substr(start, at_ - start), start);
}

Located<std::vector<std::string>> Scanner::dotted(std::string_view what, std::size_t parts) {
  const std::size_t start = at_;
  std::vector<std::string> names = {piece(what, ",=.")};
  while (!at_end() && text_[at_] == '.') {
    ++at_;
    names.push_back(piece("a name after the dot", ",=."));
  }
  const Word written = finish(text_.substr(start, at_ - start), start);
  if (names.size() + 1 == parts) names.insert(names.begin(), "main");
  if (names.size() != parts || contains_name(names, "")) {
    fail(fmt::format("`{}` is not {}", written.value, what), written.span);
  }
  return {std::move(names), written.span};
}

Located<RelationName> Scanner::relation() {
  const auto [names, span] = dotted("a name of the form schema.table", 2);
  return {{names[0], names[1]}, span};
}

Located<ColumnName> Scanner::column() {
  const auto [names, span] = dotted("a name of the form schema.table.column", 3);
  return {{{names[0], names[1]}, names[2]}, span};
}

std::vector<Argument> Scanner::arguments() {
  std::vector<Argument> all;
  while (at_argument()) {
    Word key = word("a key");
    expect("=");
    if (at_end() || at_argument()) fail(fmt::format("`{}=` has no value", key.value), key.span);
    auto values = words("a value");
    all.push_back({std::move(key), std::move(values)});
  }
  return all;
}

Word Scanner::rest(std::string_view what) {
  if (at_end()) fail_expecting(what);
  const std::size_t start = at_;
  std::string value(trim(std::string_view(text_).substr(start)));
  at_ += value.size();
  Word word = finish(std::move(value), start);
  at_ = text_.size();
  return word;
}

Span part_of(const Word& word, std::size_t offset, std::size_t length) {
  return word.value.size() == word.span.length ? Span{word.span.file, word.span.offset + offset, length} : word.span;
}

std::size_t choice(const Word& word, std::string_view what, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lower(word.value));
  if (found != choices.end()) return found - choices.begin();
  throw Failure(kMalformedOption, fmt::format("`{}` is not {}", word.value, what), word.span,
                choose_from(word.value, choices));
}

Duration duration_of(const Word& word) {
  if (const auto duration = word.value.empty() ? std::nullopt : parse_duration(word.value)) return *duration;
  throw Failure(kMalformedOption, fmt::format("`{}` is not a duration", word.value), word.span,
                "write a whole number and a unit: 90s, 15m, 6h, 3d or 2w");
}

Names names_of(const std::vector<Word>& words) {
  Names names;
  for (const auto& [name, span] : words) {
    if (name.empty()) throw Failure(kMalformedOption, "a name cannot be empty", span, "write the name");
    if (contains_name(names, name)) {
      throw Failure(kMalformedOption, fmt::format("`{}` is listed twice", name), span, "remove one");
    }
    names.push_back(name);
  }
  return names;
}

Arguments::Arguments(std::vector<Argument> arguments, Span whole, std::string_view usage)
    : arguments_(std::move(arguments)), whole_(std::move(whole)), usage_(usage) {}

Arguments::Arguments(const ConfigValue& map, std::string_view usage) : whole_(map.span), usage_(usage) {
  for (const auto& [key, value] : map.entries) {
    const auto what = fmt::format("`{}`", key.value);
    Argument& argument = arguments_.emplace_back(Argument{key});
    for (const auto& item : value.items.empty() ? std::vector{value} : value.items) {
      argument.values.push_back(text_of(item, what));
    }
  }
}

void Arguments::allow(std::string_view owner, const std::vector<std::string>& keys) const {
  for (const auto& argument : arguments_) {
    const auto& [key, span] = argument.key;
    if (!contains_name(keys, key)) {
      throw Failure(kMalformedOption, fmt::format("{} has no option `{}`", owner, key), span, choose_from(key, keys));
    }
    if (find(key) != &argument) {
      throw Failure(kMalformedOption, fmt::format("`{}` is given twice", key), span,
                    "keep one; a list is written with commas, as a,b");
    }
  }
}

const Argument* Arguments::find(std::string_view key) const {
  const auto found = std::ranges::find_if(arguments_, [&](const Argument& a) { return iequals(a.key.value, key); });
  return found == arguments_.end() ? nullptr : &*found;
}

void Arguments::missing(std::string_view key) const {
  throw Failure(kMalformedOption, fmt::format("`{}` is missing", key), whole_, fmt::format("write `{}`", usage_));
}

std::optional<Word> Arguments::optional(std::string_view key) const {
  const Argument* argument = find(key);
  if (argument == nullptr) return std::nullopt;
  if (names(key).size() == 1) return argument->values[0];
  throw Failure(kMalformedOption, fmt::format("`{}` takes one value", key), argument->values[1].span, "keep one");
}

std::optional<std::string> Arguments::text(std::string_view key) const {
  const auto word = optional(key);
  return word ? std::optional(word->value) : std::nullopt;
}

Word Arguments::required(std::string_view key) const {
  if (find(key) == nullptr) missing(key);
  return *optional(key);
}

Names Arguments::names(std::string_view key) const {
  const Argument* argument = find(key);
  return argument == nullptr ? Names() : names_of(argument->values);
}

Names Arguments::required_names(std::string_view key) const {
  if (find(key) == nullptr) missing(key);
  return names(key);
}

Duration Arguments::duration(std::string_view key) const {
  const auto word = optional(key);
  return word ? duration_of(*word) : Duration();
}

Word Arguments::take(std::string_view key) {
  Word word = required(key);
  arguments_.erase(arguments_.begin() + (find(key) - arguments_.data()));
  return word;
}

}  // namespace hw::project
