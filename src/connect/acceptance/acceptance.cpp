#include "connect/acceptance/acceptance.hpp"

#include <array>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/acceptance/checks.hpp"

namespace hw::connect::acceptance {
namespace {

enum class Needs { Nothing, Source, Sink };

struct Check {
  const char* name;
  Needs needs;
  Outcome (*run)(Rig&);
};

Outcome check_cleanup(Rig& rig) {
  rig.deliver({rig.new_sink(), sample_rows(0, 5)});
  rig.drop_all();
  return passed();
}

constexpr std::array<Check, 18> kChecks{{
    {"options", Needs::Nothing, check_options},
    {"redaction", Needs::Nothing, check_redaction},
    {"schema", Needs::Source, check_schema},
    {"cursor", Needs::Source, check_cursor},
    {"state", Needs::Source, check_state},
    {"version", Needs::Source, check_version},
    {"types", Needs::Sink, check_types},
    {"zero_rows", Needs::Sink, check_zero_rows},
    {"replace", Needs::Sink, check_replace},
    {"append", Needs::Sink, check_append},
    {"merge", Needs::Sink, check_merge},
    {"partitioning", Needs::Sink, check_partitioning},
    {"formats", Needs::Sink, check_formats},
    {"abort", Needs::Sink, check_abort},
    {"repeat", Needs::Sink, check_repeat},
    {"cancellation", Needs::Nothing, check_cancellation},
    {"staged_files", Needs::Nothing, check_staged_files},
    {"cleanup", Needs::Sink, check_cleanup},
}};

Outcome outcome_of(const Check& check, Rig& rig) {
  if (check.needs == Needs::Source && !rig.can().source) return skipped("the connector is not a source");
  if (check.needs == Needs::Sink && rig.can().modes.empty()) return skipped("the connector is not a sink");
  try {
    Outcome outcome = check.run(rig);
    if (outcome.status == Status::Passed && check.needs == Needs::Sink && !rig.reads_back()) {
      outcome.detail += (outcome.detail.empty() ? "" : "; ") + std::string("no rows were compared: see --read-with");
    }
    return outcome;
  } catch (const std::exception& failure) {
    throw_if_interrupted();
    rig.disconnect();
    Diagnostic diagnostic = to_diagnostic(failure);
    diagnostic.notes.insert(diagnostic.notes.begin(), diagnostic.message);
    return {Status::Failed, join(diagnostic.notes, "; ")};
  }
}

}  // namespace

std::vector<std::string> check_names() {
  std::vector<std::string> names;
  for (const auto& check : kChecks) names.emplace_back(check.name);
  return names;
}

void run_suite(const project::Project& project, const Plan& plan,
               const std::function<void(const std::string&, const Outcome&)>& report) {
  Rig rig(project, plan);
  for (const auto& check : kChecks) {
    if (plan.checks.empty() || contains_name(plan.checks, check.name)) report(check.name, outcome_of(check, rig));
  }
}

}  // namespace hw::connect::acceptance
