#include "analysis/compile/logic.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "duck/lexer.hpp"

namespace hw::analysis {
namespace {

void add_config(Hasher& hasher, const project::ConfigValue& value) {
  hasher.add(value.text).add(value.items.size());
  for (const auto& item : value.items) add_config(hasher, item);
  std::vector<Hash> entries;
  for (const auto& entry : value.entries) {
    Hasher one;
    add_config(one.add(entry.key.value), entry.value);
    entries.push_back(one.finish());
  }
  std::ranges::sort(entries);
  for (const auto& entry : entries) hasher.add(entry);
}

Hash code_hash(std::string_view text, const project::Language& language) {
  Hasher hasher;
  for (const auto& line : split(text, '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with(language.comment)) hasher.add(line);
  }
  return hasher.finish();
}

}  // namespace

bool is_fully_resolved(const lineage::QueryFacts& facts) {
  return !facts.opaque_rows && std::ranges::none_of(facts.columns, [](const lineage::ColumnFacts& column) {
    return std::holds_alternative<lineage::Opaque>(column.origin);
  });
}

bool is_volatile(const lineage::QueryFacts& facts) {
  return facts.volatile_rows || std::ranges::any_of(facts.columns, &lineage::ColumnFacts::is_volatile);
}

Hash token_hash(const Script& script) {
  Hasher hasher;
  for (const auto* part : {&script.macros, &script.statements}) {
    for (const auto& statement : *part) {
      for (const auto& token : duck::tokenize(statement.text())) {
        hasher.add(token.kind == duck::TokenKind::Word ? lower(token.text) : std::string(token.text));
      }
      hasher.add(";");
    }
  }
  return hasher.finish();
}

Hash query_logic(const Binding& binding, const std::function<bool(const std::string& column)>& is_wanted) {
  // Columns are written by name, so their order is no part of the logic.
  std::vector<Hash> columns;
  for (std::size_t i = 0; i < binding.columns.size(); ++i) {
    const std::string& name = binding.columns[i].name;
    if (is_wanted(name)) columns.push_back(Hasher().add(lower(name)).add(binding.facts.columns[i].logic).finish());
  }
  std::ranges::sort(columns);
  Hasher hasher;
  hasher.add(binding.facts.rows_logic);
  for (const auto& column : columns) hasher.add(column);
  for (const auto& file : binding.files) hasher.add(file.call);
  return hasher.finish();
}

Hash logic_of(const project::Node& node, const Binding& binding, const Hash* tokens) {
  Hasher hasher;
  if (const auto* source = std::get_if<project::Source>(&node.body)) {
    add_config(hasher.add(source->connection.value), source->options);
  } else if (node.late && node.write.traits().applies_rows) {
    hasher.add(node.late->logic());
  } else if (const auto* language = node.language()) {
    hasher.add(code_hash(node.span.file->text, *language));
  } else if (tokens != nullptr && (!is_fully_resolved(binding.facts) || node.write.traits().runs_statements)) {
    hasher.add(*tokens);
  } else if (tokens != nullptr) {
    return query_logic(binding, [](const std::string& /*column*/) { return true; });
  }
  return hasher.finish();
}

}  // namespace hw::analysis
