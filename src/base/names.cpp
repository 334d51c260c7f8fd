#include "base/names.hpp"

#include "base/text.hpp"

namespace hw {

std::string RelationName::str() const { return dotted_part(schema) + "." + dotted_part(table); }

std::string RelationName::key() const { return lower(str()); }

bool RelationName::operator==(const RelationName& other) const {
  return iequals(table, other.table) && iequals(schema, other.schema);
}

std::weak_ordering RelationName::operator<=>(const RelationName& other) const {
  return iequals(schema, other.schema) ? lower(table) <=> lower(other.table) : lower(schema) <=> lower(other.schema);
}

std::string dotted_part(std::string_view name) {
  return name.find_first_of(".\"") == std::string_view::npos ? std::string(name) : quote(name, '"');
}

std::optional<std::vector<std::string>> parse_dotted(std::string_view text) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.substr(i, 2) == "\"\"") {
      parts.back() += text[i++];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == '.' && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += text[i];
    }
  }
  if (quoted || contains_name(parts, "")) return std::nullopt;
  return parts;
}

std::optional<RelationName> parse_relation_name(std::string_view text) {
  const auto parts = parse_dotted(text);
  if (!parts || parts->size() > 2) return std::nullopt;
  return RelationName{parts->size() == 2 ? parts->front() : "main", parts->back()};
}

}  // namespace hw
