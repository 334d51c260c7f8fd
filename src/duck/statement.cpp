#include "duck/statement.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw::duck {
namespace {

using Words = std::initializer_list<std::string_view>;

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text), tokens(tokenize(text)) {}

  [[nodiscard]] bool done() const { return at >= tokens.size(); }
  [[nodiscard]] bool sees(Words words) const {
    return !done() && std::ranges::any_of(words, [&](std::string_view word) { return tokens[at].is(word); });
  }
  bool take(Words words) {
    if (!sees(words)) return false;
    ++at;
    return true;
  }

  /// Moves to the next of `words` that is outside brackets, or to the end.
  void skip_to(Words words) {
    while (!done() && !sees(words)) at = (sees({"(", "[", "{"}) ? closing_bracket(tokens, at) : at) + 1;
    at = std::min(at, tokens.size());
  }

  std::string text_until(Words words) {
    const std::size_t first = at;
    skip_to(words);
    if (at <= first) return "";
    return std::string(text_.substr(tokens[first].offset, tokens[at - 1].end() - tokens[first].offset));
  }

 private:
  std::string_view text_;

 public:
  std::vector<Token> tokens;
  std::size_t at = 0;
};

void read_target(Reader& reader, StatementOutline& outline) {
  if (reader.take({"if"})) {
    reader.take({"not"});
    reader.take({"exists"});
  }
  if (reader.done()) return;
  outline.target_offset = reader.tokens[reader.at].offset;
  outline.target = read_dotted(reader.tokens, reader.at);
  outline.target_end = outline.target.empty() ? outline.target_offset : reader.tokens[reader.at - 1].end();
}

void read_object(Reader& reader, StatementOutline& outline) {
  if (reader.done()) return;
  outline.object = reader.sees({"function"}) ? "MACRO" : upper(reader.tokens[reader.at].text);
  ++reader.at;
  read_target(reader, outline);
}

void read_create(Reader& reader, StatementOutline& outline) {
  if (reader.take({"or"})) reader.take({"replace"});
  reader.take({"local"});
  outline.temporary = reader.take({"temp", "temporary"});
  reader.take({"recursive"});
  read_object(reader, outline);
  const std::size_t after_name = reader.at;
  reader.skip_to({"as"});
  const std::size_t as = reader.at;
  if (!reader.take({"as"}) || reader.done()) return;
  if (outline.object == "MACRO" && reader.sees({"table"})) outline.object = "MACRO TABLE";
  if (outline.object != "TABLE" && outline.object != "VIEW") return;
  outline.query_offset = reader.tokens[reader.at].offset;
  if (!reader.tokens[after_name].is("(")) return;
  for (std::size_t i = after_name; i < as && !reader.tokens[i].is(")"); ++i) {
    if (reader.tokens[i].is_name()) outline.column_names.push_back(reader.tokens[i].value());
  }
}

MacroOverload::Parameter read_parameter(Reader& reader) {
  MacroOverload::Parameter parameter{reader.tokens[reader.at++].value()};
  parameter.type = reader.text_until({":", "=", ",", ")"});
  if (reader.take({":", "="}) && reader.take({"=", ">"})) parameter.default_value = reader.text_until({",", ")"});
  return parameter;
}

}  // namespace

std::vector<std::string> read_dotted(const std::vector<Token>& tokens, std::size_t& at) {
  std::vector<std::string> parts;
  while (at < tokens.size() && tokens[at].is_name()) {
    parts.push_back(tokens[at++].value());
    if (at + 1 >= tokens.size() || !tokens[at].is(".") || !tokens[at + 1].is_name()) break;
    ++at;
  }
  return parts;
}

StatementOutline outline_statement(std::string_view statement) {
  Reader reader(statement);
  StatementOutline outline;
  const Words query_words = {"select", "from", "values", "pivot", "unpivot", "pivot_wider", "pivot_longer", "table"};
  if (reader.take({"with"})) {
    reader.skip_to({"select", "from", "insert", "update", "delete", "merge"});
    if (reader.done()) return {Verb::Query};
  }
  if (reader.sees(query_words) || reader.sees({"(", "describe", "summarize", "show"})) return {Verb::Query};
  if (reader.sees({"begin", "start", "commit", "end", "rollback", "abort"})) return {Verb::Transaction};
  if (reader.take({"create"})) {
    outline.verb = Verb::Create;
    read_create(reader, outline);
  } else if (reader.sees({"insert", "merge", "delete", "update"})) {
    outline.verb = Verb::Write;
    if (!reader.sees({"update"})) reader.skip_to({"into", "from"});
    ++reader.at;
    read_target(reader, outline);
  } else if (reader.take({"truncate"})) {
    outline.verb = Verb::Write;
    reader.take({"table"});
    read_target(reader, outline);
  } else if (reader.sees({"alter", "drop"})) {
    outline.verb = reader.sees({"alter"}) ? Verb::Alter : Verb::Drop;
    ++reader.at;
    read_object(reader, outline);
    // Both reach a second relation.
    if (reader.sees({","}) || (reader.take({"rename"}) && reader.sees({"to"}))) outline.verb = Verb::Other;
  } else if (reader.take({"comment"}) && reader.take({"on"})) {
    outline.verb = Verb::Comment;
    read_object(reader, outline);
    if (outline.object == "COLUMN" && !outline.target.empty()) outline.target.pop_back();
  }
  return outline;
}

std::vector<MacroOverload> macro_overloads(std::string_view create_macro) {
  Reader reader(create_macro);
  std::vector<MacroOverload> overloads;
  reader.skip_to({"("});
  while (reader.take({"("})) {
    MacroOverload overload;
    while (!reader.done() && !reader.sees({")"})) {
      overload.parameters.push_back(read_parameter(reader));
      reader.take({","});
    }
    if (!reader.take({")"}) || !reader.take({"as"})) break;
    overload.is_table = reader.take({"table"});
    // A comma ends the body only where `(parameters) AS` and another body follow it.
    const std::size_t first = reader.at;
    for (reader.skip_to({","}); !reader.done(); ++reader.at, reader.skip_to({","})) {
      const std::size_t close = closing_bracket(reader.tokens, reader.at + 1);
      if (close + 2 < reader.tokens.size() && reader.tokens[reader.at + 1].is("(") &&
          reader.tokens[close + 1].is("as") && (!overload.is_table || reader.tokens[close + 2].is("table"))) {
        break;
      }
    }
    if (reader.at <= first) break;
    const std::size_t offset = reader.tokens[first].offset;
    overload.body = create_macro.substr(offset, reader.tokens[reader.at - 1].end() - offset);
    overloads.push_back(std::move(overload));
    reader.take({","});
  }
  return overloads;
}

}  // namespace hw::duck
