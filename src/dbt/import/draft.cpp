#include "dbt/import/draft.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace hw::dbt {
namespace {

/// Spells out an `@` that would start an annotation in any line of a comment.
std::string without_annotations(std::string_view comment) {
  std::vector<std::string> lines = split(replace_all(replace_all(comment, "\r\n", "\n"), "\r", "\n"), '\n');
  for (std::string& line : lines) {
    const std::size_t first = line.find_first_not_of("-/* \t");
    if (first != std::string::npos && line[first] == '@') line.replace(first, 1, "(at)");
  }
  return join(lines, "\n");
}

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  text = trim(text);
  // A backslash at the end would continue the annotation.
  return text.ends_with('\\') ? text + "." : text;
}

}  // namespace

std::string annotation_name(const std::string& name) {
  const bool plain =
      std::ranges::all_of(name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; });
  return plain ? name : quote(replace_all(replace_all(name, "\n", " "), "\r", " "), '"');
}

std::string annotation_name(const RelationName& name) {
  return annotation_name(name.schema) + "." + annotation_name(name.table);
}

std::optional<std::string> annotation_names(const std::vector<std::string>& columns) {
  std::vector<std::string> names;
  for (const std::string& text : columns) {
    // One string may list several.
    for (const std::string& part : column_named(text) ? std::vector{text} : split(text, ',')) {
      const auto name = column_named(part);
      if (!name) return std::nullopt;
      names.push_back(annotation_name(*name));
    }
  }
  return join(names, ",");
}

std::string comment_lines(const std::string& text) {
  std::string lines;
  if (trim(text).empty()) return lines;
  for (const std::string& line : split(without_annotations(trim(text)), '\n'))
    lines += line.empty() ? "--\n" : "-- " + line + "\n";
  return lines;
}

std::string description_lines(const Node& node, const lineage::Relation& relation) {
  std::string lines = comment_lines(node.description);
  std::vector<std::string> tags;
  for (const std::string& tag : node.tags) {
    if (!tag.empty() && !contains_name(tags, annotation_name(tag))) tags.push_back(annotation_name(tag));
  }
  if (!tags.empty()) lines += "-- @tag " + join(tags, ",") + "\n";
  for (const lineage::GraphColumn& column : relation.columns) {
    if (!trim(column.description).empty())
      lines += "-- @doc " + annotation_name(column.name) + " " + one_line(column.description) + "\n";
  }
  return lines;
}

std::string tidied(const std::string& sql) {
  std::string text;
  std::size_t copied = 0;
  for (const duck::Token& token : duck::tokenize_with_comments(sql)) {
    const std::string_view gap = std::string_view(sql).substr(copied, token.offset - copied);
    const auto breaks = std::ranges::count(gap, '\n');
    if (!text.empty()) text.append(std::min<std::size_t>(breaks, 2), '\n').append(gap.substr(gap.rfind('\n') + 1));
    text += token.kind == duck::TokenKind::Comment ? without_annotations(token.text) : std::string(token.text);
    copied = token.end();
  }
  return text + "\n";
}

}  // namespace hw::dbt
