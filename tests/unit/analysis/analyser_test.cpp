#include "analysis/analyser.hpp"

#include <gtest/gtest.h>

#include <set>

#include "base/text.hpp"
#include "editor.hpp"

namespace hw::analysis {
namespace {

/// All that a caller can see of an analysis.
std::string outcome(const project::Project& project, const Analysis& analysis) {
  std::string text;
  for (const NodeId id : analysis.order) {
    const NodeAnalysis& node = analysis.nodes[id];
    text += project.nodes[id].name.table + " " + std::to_string(static_cast<int>(node.state)) + " " +
            duck::column_definitions(node.columns).text() + " " + node.logic.hex() + "\n";
  }
  for (const auto& d : analysis.diagnostics) text += d.span.str() + " " + d.message + "\n";
  return text;
}

TEST(Analyser, PutsEachNodeAfterItsInputs) {
  const struct {
    std::vector<std::string> queries;  ///< of a, b, c and so on
    const char* order;                 ///< `!` marks a node that is broken, and `?` one that is blocked
  } cases[] = {
      {{"from b", "from c", "select 1 x"}, "cba"},
      {{"from b, c", "select 1 x", "select x + 1 y from b", "select 1 z"}, "bdca"},
      {{"with b as (select 1 x) from b", "from a"}, "ab"},
      {{"from query_table('b' || '')", "from c", "select 1 x"}, "cba"},
      {{"from b", "select nothing"}, "b!a?"},
      {{"from b", "from a", "from b", "select 1 x"}, "da!b!c?"},
      {{"from b", "-- @schema x INT\nselect nothing"}, "ba"},
  };
  for (const auto& [queries, expected] : cases) {
    Texts texts;
    for (const auto& query : queries)
      texts["models/" + std::string(1, static_cast<char>('a' + texts.size())) + ".sql"] = query;
    const Editor editor(texts);
    std::string order;
    for (const NodeId id : editor.analysis.order) {
      const NodeState state = editor.analysis.nodes[id].state;
      order += editor.project.nodes[id].name.table + (state == NodeState::Broken ? "!" : "") +
               (state == NodeState::Blocked ? "?" : "");
    }
    EXPECT_EQ(order, expected) << join(queries, "; ");
  }
}

TEST(Analyser, CompilesAndBindsOnlyWhatAnEditReaches) {
  Editor editor({{"headwater.yml", "name: test\nvars: {n: 1, unused: 1}"},
                 {"macros/m.sql", "create macro one() as 1; create macro two() as one() + 1; create macro six() as 6;"},
                 {"models/a.sql", "select 1 as x"},
                 {"models/b.sql", "from a"},
                 {"models/c.sql", "select x from b"},
                 {"models/d.sql", "from c"},
                 {"models/m.sql", "select two() as x"},
                 {"models/p.sql", "select abs(-1) as x"},
                 {"models/v.sql", "select $n as x"}});
  const struct {
    const char* what;
    Texts edit;
    const char* bound;
    std::size_t compiled;  ///< macros too
  } steps[] = {
      {"nothing", {}, "", 0},
      {"a value", {{"models/a.sql", "select 2 as x"}}, "a", 1},
      {"a column, as far as it is carried", {{"models/a.sql", "select 2 as x, 3 as y"}}, "abc", 3},
      {"a type", {{"models/a.sql", "select 2.5 as x, 3 as y"}}, "abcd", 4},
      {"a mistake", {{"models/b.sql", "select nothing from a"}}, "", 1},
      {"its repair", {{"models/b.sql", "from a"}}, "b", 1},
      {"a model that sorts first", {{"models/_.sql", "from d"}}, "_", 1},
      {"a model that nothing reads is removed", {{"models/_.sql", ""}}, "", 0},
      {"a variable", {{"headwater.yml", "name: test\nvars: {n: 2, unused: 1}"}}, "v", 1},
      {"another variable", {{"headwater.yml", "name: test\nvars: {n: 2, unused: 2}"}}, "", 0},
      {"a macro that moves, and one that nothing calls",
       {{"macros/m.sql", "create macro six() as 7; create macro one() as 1; create macro two() as one() + 1;"}},
       "",
       1},
      {"a macro that a macro calls",
       {{"macros/m.sql", "create macro six() as 7; create macro one() as 0; create macro two() as one() + 1;"}},
       "m",
       3},
      {"a macro that hides a function", {{"macros/n.sql", "create macro abs(x) as 'text';"}}, "p", 2},
      {"that macro is removed", {{"macros/n.sql", ""}}, "p", 1},
      {"an input is removed", {{"models/c.sql", ""}}, "", 1},
  };
  std::set<std::shared_ptr<const Binding>> seen;
  for (const auto& [what, edit, expected, compiled] : steps) {
    for (const auto& node : editor.analysis.nodes) seen.insert(node.binding);
    editor.edit(edit);
    std::string bound;
    for (NodeId id = 0; id < editor.project.nodes.size(); ++id) {
      const auto& binding = editor.analysis.nodes[id].binding;
      if (binding && !seen.contains(binding)) bound += editor.project.nodes[id].name.table;
    }
    EXPECT_EQ(bound, expected) << what;
    EXPECT_EQ(editor.analysis.compiled, compiled) << what;
    const Analysis afresh = Analyser(Analyser::Mode::InMemory).analyse(editor.project);
    EXPECT_EQ(outcome(editor.project, editor.analysis), outcome(editor.project, afresh)) << what;
  }
}

TEST(Analyser, KeepsANodesIdForAsLongAsItLives) {
  Editor editor(
      {{"models/b.sql", "select 1 as x"}, {"models/c.sql", "select 2 as x"}, {"models/d.sql", "select 3 as x"}});
  const StableId b = editor["b"].id;
  const StableId c = editor["c"].id;
  const StableId d = editor["d"].id;
  editor.edit({{"models/a.sql", "select 0 as x"}, {"models/b.sql", ""}});
  EXPECT_EQ((std::set{editor["a"].id, b, c, d}).size(), 4U);
  EXPECT_EQ(editor["c"].id, c);
  editor.edit({{"models/c.sql", "-- @name main.z\nselect 2 as x"},
               {"models/d.sql", ""},
               {"models/main/moved/d.sql", "select 3 as x"},
               {"models/b.sql", "select 1 as x"}});
  EXPECT_EQ(editor["z"].id, c);
  EXPECT_EQ(editor["d"].id, d);
  EXPECT_NE(editor["b"].id, b);
}

}  // namespace
}  // namespace hw::analysis
