#include "analysis/writes/view_logic.hpp"

#include <gtest/gtest.h>

#include "editor.hpp"

namespace hw::analysis {
namespace {

std::string view(const std::string& query) { return "-- @materialize view\n" + query; }

/// The lake after a run of the whole project. Writes from before views counted have no record of them.
lake::LakeState after_run(const Editor& editor, bool records_views) {
  lake::LakeState state;
  for (NodeId id = 0; id < editor.project.nodes.size(); ++id) {
    const project::Node& node = editor.project.nodes[id];
    const NodeAnalysis& analysed = editor.analysis.nodes[id];
    lake::WriteRecord write{.layout = project::describe(node.write.strategy.value).layout,
                            .fingerprint = {analysed.logic.hex()}};
    if (records_views) record_view_logic(analysed.view_logic, write.versions);
    state.tables[node.name.key()] = {node.name, node.write.traits().is_view(), analysed.table_columns, write};
  }
  return state;
}

TEST(ViewLogic, CountsWhereItReachesATableThatKeepsItsRows) {
  const Texts saved{
      {"macros/m.sql", "create macro scaled(x) as x * 2"},
      {"models/base.sql", "select 1 as id, 2 as a, 3 as b"},
      {"models/low.sql", view("select id, scaled(a) as a, b from base")},
      {"models/mid.sql", view("select id, a, b from low")},
      {"models/t.sql", "-- @materialize append key=id\n-- @on_logic_change rebuild\nselect id, a from mid"}};
  const struct {
    Texts edit;
    const char* changed;
    const char* changed_unrecorded;
  } cases[] = {
      {{}, "", ""},
      {{{"models/mid.sql", view("select id, a + 1 as a, b from low")}}, "mid", "mid"},
      {{{"models/low.sql", view("select id, scaled(a) as a, b from base where b > 0")}}, "low", "low"},
      {{{"macros/m.sql", "create macro scaled(x) as x * 3"}}, "low", "low"},
      {{{"models/mid.sql", view("-- a comment\nSELECT l.id, l.b, l.a\nFROM low l")}}, "", ""},
      {{{"models/low.sql", view("select id, scaled(a) as a, b, 4 as c from base")}}, "", ""},
      {{{"models/low.sql", view("select id, scaled(a) as a, -b as b from base")}}, "", "low"},
      {{{"models/mid.sql", "select id, a, b from low"}}, "", ""},
      {{{"models/base.sql", view("select 1 as id, 2 as a, 3 as b")}}, "", ""},
      {{{"models/base.sql", "select 1 as id, 20 as a, 3 as b"}}, "", ""},
  };
  Editor editor(saved);
  const lake::LakeState empty;
  editor.edit({}, {.lake = &empty});
  const lake::LakeState recorded = after_run(editor, true);
  const lake::LakeState unrecorded = after_run(editor, false);
  for (const auto& [edit, changed, changed_unrecorded] : cases) {
    Texts texts = edit;
    texts.insert(saved.begin(), saved.end());
    const std::string what = edit.empty() ? "" : edit.begin()->second;
    for (const auto& [state, expected] : {std::pair{&recorded, changed}, std::pair{&unrecorded, changed_unrecorded}}) {
      editor.edit(texts, {.lake = state});
      EXPECT_EQ(editor["t"].changed_view.value_or(RelationName()).table, expected) << what;
      EXPECT_EQ(editor["t"].continues, std::string_view(expected).empty()) << what;
    }
  }
}

}  // namespace
}  // namespace hw::analysis
