#include "lineage/names/names.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "lineage/names/reader.hpp"

namespace hw::lineage::names {
namespace {

/// The statements before `token`'s, which may create what it reads, and then `body` under the CTEs that it can see.
MappedText standing_alone(const Script& script, std::size_t token, std::optional<std::size_t> locals,
                          const std::string& body) {
  std::vector<std::string> definitions;
  bool is_recursive = false;
  for (; locals && !script.locals[*locals].is_temporary; locals = script.locals[*locals].previous) {
    definitions.insert(definitions.begin(), std::string(script.sql(script.locals[*locals].definition)));
    is_recursive = is_recursive || script.locals[*locals].is_recursive;
  }
  const std::string with =
      definitions.empty() ? "" : (is_recursive ? "WITH RECURSIVE " : "WITH ") + join(definitions, ",\n") + "\n";
  std::size_t start = token;
  while (start > 0 && !script.tokens[start - 1].is(";")) --start;
  const std::size_t offset = script.tokens[start].offset;
  return script.text.edited({{offset, script.text.text().size() - offset, with + "SELECT * FROM " + body}});
}

}  // namespace

Reads Column::reads() const {
  Reads all;
  for (const Branch& branch : branches) add_reads(all, branch.reads);
  return all;
}

Script::Script(MappedText sql, const Catalog& catalog) : text(std::move(sql)), tokens(duck::tokenize(text.text())) {
  Reader(*this, catalog).read_statements();
}

std::string_view Script::sql(Range range) const {
  if (range.empty()) return {};
  const std::size_t offset = tokens[range.first].offset;
  return std::string_view(text.text()).substr(offset, tokens[range.end - 1].end() - offset);
}

Span Script::span(Range range) const {
  if (range.empty()) return {text.file()};
  const std::size_t offset = text.file_offset(tokens[range.first].offset);
  return {text.file(), offset, std::max(offset, text.file_end(tokens[range.end - 1].end())) - offset};
}

const Mention* Script::mention_at(std::size_t offset) const {
  const Mention* touching = nullptr;
  for (const Mention& mention : mentions) {
    const Span place = span(mention.at);
    if (place.offset <= offset && offset < place.offset + place.length) return &mention;
    if (touching == nullptr && offset == place.offset + place.length) touching = &mention;
  }
  return touching;
}

const Scope* Script::scope_of(std::size_t token) const {
  const Scope* innermost = nullptr;
  for (const Scope& scope : scopes) {
    if (scope.range.holds(token) && (innermost == nullptr || scope.range.first >= innermost->range.first))
      innermost = &scope;
  }
  return innermost;
}

MappedText Script::cut_to(const Query& query) const {
  return standing_alone(*this, query.range.first, query.locals, "(" + std::string(sql(query.range)) + ")");
}

MappedText Script::cut_to_local(std::size_t local) const {
  const std::size_t name = locals[local].name;
  return standing_alone(*this, name, local, std::string(tokens[name].text));
}

std::string spell(std::string_view name) {
  const auto tokens = duck::tokenize(name);
  const bool is_bare = tokens.size() == 1 && tokens[0].kind == duck::TokenKind::Word && tokens[0].text == name;
  return is_bare && !is_reserved(tokens[0]) ? std::string(name) : quote(name, '"');
}

}  // namespace hw::lineage::names
