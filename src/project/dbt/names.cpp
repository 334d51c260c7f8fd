#include "project/dbt/names.hpp"

#include "base/text.hpp"
#include "duck/statement.hpp"

namespace hw::project::dbt {
namespace {

std::string table_key(const std::vector<std::string>& parts) {
  return lower(parts.at(0) + '\n' + parts.at(1) + '\n' + parts.at(2));
}

}  // namespace

RelationName relation_of(const Json& name) { return {name.at(0), name.at(1)}; }

TableNames::TableNames(const Json& project) {
  project.at("databases").get_to(databases_);
  project.at("schemas").get_to(schemas_);
  for (const Json& move : project.at("moved")) moved_.emplace(table_key(move.at(0)), relation_of(move.at(1)));
  for (const auto& [call, referred] : project.at("references").items())
    references.emplace(call, Referred{referred.at(0), relation_of(referred.at(1))});
}

RelationName TableNames::find(const std::vector<std::string>& parts) const {
  const auto moved = moved_.find(table_key(parts));
  return moved != moved_.end() ? moved->second : RelationName{parts[1], parts[2]};
}

MappedText TableNames::in_lake(const MappedText& text) const {
  const auto tokens = duck::tokenize(text.text());
  Edits edits;
  for (std::size_t at = 0; at + 4 < tokens.size(); ++at) {
    if (!tokens[at].is_name() || !tokens[at + 1].is(".") || !tokens[at + 3].is(".")) continue;
    if (!tokens[at + 2].is_name() || !tokens[at + 4].is_name() || (at > 0 && tokens[at - 1].is("."))) continue;
    const std::vector<std::string> parts{tokens[at].value(), tokens[at + 2].value(), tokens[at + 4].value()};
    // Otherwise it is a table's alias, a column and a field.
    if (!contains_name(databases_, parts[0]) || !contains_name(schemas_, parts[1])) continue;
    edits.push_back({tokens[at].offset, tokens[at + 4].end() - tokens[at].offset, duck::to_sql(find(parts)).text()});
  }
  return edits.empty() ? text : text.edited(std::move(edits));
}

duck::Sql TableNames::in_lake(const Json& text) const {
  return duck::Sql::trusted(in_lake(MappedText(text.get<std::string>())).text());
}

}  // namespace hw::project::dbt
