#include "run/decide/decide.hpp"

#include <gtest/gtest.h>

#include "analysis/compile/compiler.hpp"
#include "base/text.hpp"

namespace hw::run {
namespace {

namespace strategy = project::strategy;

Instant day(int number) { return Instant(std::chrono::days(number)); }
lake::Window days(int first, int end) { return {day(first), day(end)}; }

/// `main.m` reads the column `t` of the seed `main.up`, and both have been built. No file or database is behind it.
struct World {
  static constexpr NodeId kUp = 0;
  static constexpr NodeId kModel = 1;

  explicit World(const project::Strategy& chosen) {
    project.nodes = {{.name = {"main", "up"}, .body = project::Seed{}}, {.name = {"main", "m"}}};
    project.nodes[kModel].write.strategy.value = chosen;
    binding->facts.columns.resize(1);
    binding->facts.columns[0].origin = lineage::Derived{{{.relation = "main.up", .column = "t"}}};
    analysis->nodes.resize(2);
    analysis->nodes[kModel].state = analysis::NodeState::Bound;
    analysis->nodes[kModel].inputs = {kUp};
    analysis->nodes[kModel].binding = binding;
    analysis->nodes[kModel].continues = true;
    for (const auto& node : project.nodes) {
      state.tables[node.name.key()] = {.name = node.name,
                                       .last = lake::WriteRecord{.versions = {"1", {{"t", "1"}, {"u", "1"}}}}};
    }
    stored().last->fingerprint = assess(context(), kModel, {}).fingerprint;
    for (int i = 0; i < 4; ++i) facts.calendar.windows.push_back({days(i, i + 1), std::to_string(i)});
    records().push_back(
        {.window = days(0, 4), .sequence = 5, .changed = 5, .at = day(3), .fingerprint = stored().last->fingerprint});
  }

  [[nodiscard]] Context context() const {
    Diagnostics none;
    analysis->compiler = std::make_shared<const analysis::Compiler>(project, none);
    return {.project = project,
            .analysis = analysis,
            .options = options,
            .journal = {nullptr, state, ""},
            .time = day(3) + std::chrono::hours(1),
            .first_sequence = 9};
  }
  lake::StoredTable& stored() { return state.tables.at("main.m"); }
  lake::Versions& input() { return state.tables.at("main.up").last->versions; }
  std::vector<lake::WindowRecord>& records() { return state.windows["main.m"]; }

  /// Its reasons, and then the labels of the windows to build.
  [[nodiscard]] std::string decision() const {
    const Decision decided = decide(context(), kModel, facts);
    std::string text = join(decided.reasons, "; ");
    for (const auto& window : decided.windows) text += " #" + window.label;
    return text;
  }

  project::Project project;
  std::shared_ptr<analysis::Binding> binding = std::make_shared<analysis::Binding>();
  std::shared_ptr<analysis::Analysis> analysis = std::make_shared<analysis::Analysis>();
  RunOptions options{{true, true}, {false, false}, {false, false}};
  lake::LakeState state;
  Facts facts;
};

struct DecideCase {
  const char* decision;
  void (*change)(World&);
};

void check(const project::Strategy& chosen, std::initializer_list<DecideCase> cases) {
  for (const auto& [decision, change] : cases) {
    World world(chosen);
    change(world);
    EXPECT_EQ(world.decision(), decision);
  }
}

TEST(Decide, ATable) {
  check(strategy::Table{},
        {{"", [](World&) {}},
         {"", [](World& w) { w.input().columns["u"] = "2"; }},
         {"what it reads from main.up changed", [](World& w) { w.input().columns["t"] = "2"; }},
         {"what it reads from main.up changed", [](World& w) { w.input().rows = "2"; }},
         {"what it reads from main.up changed", [](World& w) { w.state.tables.at("main.up").changed_outside = 7; }},
         {"it has not been built", [](World& w) { w.state.tables.erase("main.m"); }},
         {"it was changed outside Headwater", [](World& w) { w.stored().changed_outside = 7; }},
         {"its logic changed", [](World& w) { w.analysis->nodes[World::kModel].logic = hash_of("other"); }},
         {"its columns or options changed", [](World& w) { w.project.settings.timezone = "Asia/Tokyo"; }},
         {"it was imported, or written by another version of Headwater",
          [](World& w) { w.stored().last->fingerprint.logic.clear(); }},
         {"--force was given", [](World& w) { w.options.force = true; }},
         {"--full-refresh was given", [](World& w) { w.options.full_refresh[World::kModel] = true; }},
         {"it uses a volatile function, such as now() or random()",
          [](World& w) { w.binding->facts.volatile_rows = true; }},
         {"it reads files whose changes cannot be seen", [](World& w) { w.binding->files.emplace_back(); }},
         {"a file that it reads changed",
          [](World& w) {
            w.binding->files.emplace_back();
            w.facts.source.files = hash_of("rows");
          }},
         {"it or an input has errors", [](World& w) { w.analysis->nodes[World::kModel].has_errors = true; }},
         {"its columns are known only once it runs",
          [](World& w) { w.analysis->nodes[World::kModel].state = analysis::NodeState::Deferred; }}});
}

TEST(Decide, ATableThatKeepsItsRows) {
  check(strategy::Merge{.key = {"t"}},
        {{"", [](World&) {}}, {"its logic or strategy changed, so it starts again", [](World& w) {
                                 w.analysis->nodes[World::kModel].continues = false;
                               }}});
  check(strategy::Manual{}, {{"it runs statements of its own", [](World&) {}}});
}

TEST(Decide, Windows) {
  check(strategy::Windowed{.column = "t", .timezone = "UTC"},
        {{"", [](World&) {}},
         {"2 windows missing #0 #1", [](World& w) { w.records()[0].window = days(2, 4); }},
         {"1 window failed #1",
          [](World& w) { w.records().push_back({.window = days(1, 2), .sequence = 6, .error = "no"}); }},
         {"1 window stale, as it is recent #3", [](World& w) { w.input().rows = "2"; }},
         {"2 windows stale, as it is recent #2 #3",
          [](World& w) {
            w.input().rows = "2";
            w.records()[0].at = day(2);
          }},
         {"2 windows to backfill #1 #2",
          [](World& w) {
            w.options.from = "1";
            w.facts.calendar.backfill = days(1, 3);
          }},
         {"",
          [](World& w) {
            w.options.from = "1";
            w.options.built_after = 4;
          }},
         {"it has not been built; 4 windows missing #0 #1 #2 #3", [](World& w) { w.state = {}; }}});
}

TEST(Decide, OnlyABareAppendComparesRowsAfterAnUpgrade) {
  const auto compares = [](const project::Strategy& chosen, bool force) {
    World world(chosen);
    world.stored().last->fingerprint.logic.clear();
    world.options.force = force;
    return decide(world.context(), World::kModel, world.facts).assessment->may_repeat_last_write;
  };
  EXPECT_TRUE(compares(strategy::Append{}, false));
  EXPECT_FALSE(compares(strategy::Append{}, true));
  EXPECT_FALSE(compares(strategy::Append{.key = {"t"}}, false));
}

}  // namespace
}  // namespace hw::run
