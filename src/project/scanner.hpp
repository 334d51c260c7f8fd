#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "project/node.hpp"

namespace hw::project {

extern const Code kMalformedOption;

using Word = Located<std::string>;

/// `key=a,b`.
struct Argument {
  Word key;
  std::vector<Word> values;
};

/// Reads what follows an annotation's name, or the same words in a YAML value. Names and values are quoted as in SQL.
/// Each method throws a Failure whose help shows `usage`.
class Scanner {
 public:
  /// Places are exact where `text` is as long as `span`, and otherwise the whole of `span`.
  Scanner(std::string text, Span span, std::string_view usage);
  Scanner(const ConfigValue& scalar, std::string_view usage);

  [[nodiscard]] const Span& whole() const { return span_; }
  [[nodiscard]] std::string_view usage() const { return usage_; }
  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  /// Whether `key=` comes next.
  [[nodiscard]] bool at_argument() const;

  bool take(std::string_view symbol);
  void expect(std::string_view symbol);
  void expect_end();

  /// A name or a value. Only one in single quotes may be empty.
  Word word(std::string_view what);
  /// `a, b`.
  std::vector<Word> words(std::string_view what);
  /// Up to the next space outside quotes. Quotes are removed only where they enclose all of it.
  Word entity(std::string_view what);
  Located<RelationName> relation();
  Located<ColumnName> column();
  /// Every `key=a,b` that comes next.
  std::vector<Argument> arguments();
  /// All that is left, as it is written.
  Word rest(std::string_view what);

  [[noreturn]] void fail(const std::string& message, const Span& span) const;

 private:
  [[nodiscard]] Span span_of(std::size_t from, std::size_t to) const;
  [[nodiscard]] std::size_t bare_end(std::string_view stops) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;
  std::string piece(std::string_view what, std::string_view stops);
  Word finish(std::string value, std::size_t start);
  Located<std::vector<std::string>> dotted(std::string_view what, std::size_t parts);
  void skip_spaces();

  std::string text_;
  Span span_;
  std::string_view usage_;
  std::size_t at_ = 0;
};

/// The `length` bytes at `offset` in `word`, or all of it where its place is not known that well.
Span part_of(const Word& word, std::size_t offset, std::size_t length);

/// The position of `word` in `choices`, in any case. Throws a Failure with a suggestion.
std::size_t choice(const Word& word, std::string_view what, const std::vector<std::string>& choices);
Duration duration_of(const Word& word);
/// Throws a Failure for a name that is empty or repeated.
Names names_of(const std::vector<Word>& words);

/// The `key=value` arguments of one annotation, or the same as a YAML map. Each method throws a Failure.
class Arguments {
 public:
  Arguments(std::vector<Argument> arguments, Span whole, std::string_view usage);
  Arguments(const ConfigValue& map, std::string_view usage);

  /// Refuses any other key, and any key that is repeated.
  void allow(std::string_view owner, const std::vector<std::string>& keys) const;
  [[nodiscard]] const Argument* find(std::string_view key) const;
  [[nodiscard]] std::optional<Word> optional(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] Word required(std::string_view key) const;
  [[nodiscard]] Names names(std::string_view key) const;
  [[nodiscard]] Names required_names(std::string_view key) const;
  [[nodiscard]] Duration duration(std::string_view key) const;
  /// Removes an argument that must be there.
  Word take(std::string_view key);

 private:
  [[noreturn]] void missing(std::string_view key) const;

  std::vector<Argument> arguments_;
  Span whole_;
  std::string_view usage_;
};

}  // namespace hw::project
