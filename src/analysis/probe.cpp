#include "analysis/probe.hpp"

#include "analysis/bind/scripts.hpp"
#include "analysis/compile/script_rules.hpp"
#include "base/interrupt.hpp"

namespace hw::analysis {

std::shared_ptr<const Binding> probe(const project::Project& project, const Analysis& analysis, const MappedText& text,
                                     const project::Node* model, const duck::Database& warm) {
  const BindingCache none;
  ScriptAnalyser scripts(project, analysis, none, std::nullopt);
  scripts.scratch().reuse(warm);
  try {
    const Script script =
        analysis.compiler->compile(text, model != nullptr ? analysis_variables(*model) : project::Variables());
    check_query_script(script, text.file(), false);
    for (const auto* part : {&script.macros, &script.statements}) {
      for (const MappedSql& statement : *part) {
        for (const auto& table : duck::guess_references(statement.text())) {
          if (const auto id = find_builder(project, {table.schema.empty() ? "main" : table.schema, table.table}))
            scripts.add_tables({*id});
        }
      }
    }
    return scripts.scratch().bind({{&script}})[0].binding;
  } catch (const Failure&) {
    throw_if_interrupted();
    return nullptr;
  }
}

}  // namespace hw::analysis
