#include "live/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "lake/lake.hpp"
#include "run/follow/model_slicer.hpp"
#include "run/unit_tests.hpp"

namespace hw::live {
namespace {

const Code kLakeUnseen{"HW0907", "the stored tables were not checked",
                       "`check` holds each table that keeps its rows against the one in the lake. The lake could not "
                       "be opened, so schemas.yml stood in for it."};

}  // namespace

StoredTables read_stored_tables(const project::Project& project, bool offline) {
  const auto needs_them = [](const project::Node& node) {
    return node.late || project::keeps_rows(node.write.strategy.value);
  };
  if (offline ? lake::is_remote(project) : std::ranges::none_of(project.nodes, needs_them)) return {};
  try {
    auto lake = lake::Lake::open(project);
    auto state = lake ? std::make_shared<lake::LakeState>(lake::read_state(*lake)) : nullptr;
    return {std::move(state), std::move(lake)};
  } catch (const Failure& failure) {
    throw_if_interrupted();
    if (!project.recorded.tables.empty()) return {};
    return {nullptr, nullptr,
            warning(kLakeUnseen, fmt::format("the stored tables were not checked: {}", failure.what()),
                    failure.diagnostic.span,
                    "`--offline` opens no connection; where the lake can be reached, `headwater pull` "
                    "records its tables for that")};
  }
}

Diagnostics Checked::diagnostics() const {
  Diagnostics all = analysis.diagnostics;
  append(all, further);
  sort_diagnostics(all);
  return all;
}

Checked check(const project::Project& project, analysis::Analyser& analyser, bool offline) {
  const auto [state, lake, unseen] = read_stored_tables(project, offline);
  const auto outside = offline ? analysis::Outside::Offline : analysis::Outside::Recorded;
  analysis::AnalysisOptions options{.lake = state.get(), .outside = outside};
  if (lake) options.rows = &lake->connection();
  Checked checked{analyser.analyse(project, options), state};
  checked.further = further_diagnostics(project, checked.analysis);
  if (unseen) checked.further.push_back(*unseen);
  if (!state) return checked;
  for (auto& entry : state->tables) entry.second.may_have_row = lake::StoredTable().may_have_row;
  return checked;
}

Diagnostics further_diagnostics(const project::Project& project, const analysis::Analysis& analysis) {
  Diagnostics found;
  run::load_unit_tests(project, analysis, found);
  append(found, run::explain_unsliced(project, analysis));
  return found;
}

std::optional<std::string> why_opaque(const project::Node& node, const analysis::NodeAnalysis& analysed) {
  if (node.kind() != "model") return std::nullopt;
  if (analysed.binding) return analysed.binding->facts.opaque_rows;
  if (analysed.depends_on_data) return "a PIVOT with no IN list makes its columns";
  if (analysed.awaits_rows) return "it is rendered only once its inputs are built";
  return analysed.has_errors ? "it has errors" : "the columns of a table that it reads are not known";
}

}  // namespace hw::live
