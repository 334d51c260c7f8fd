#include <fmt/core.h>

#include <algorithm>

#include "analysis/analyser.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"
#include "run/deferral.hpp"
#include "run/unit_tests.hpp"
#include "run/write/data_tests.hpp"

namespace hw::cli {
namespace {

const Code kNotRun{"HW0429", "data tests were not run",
                   "A data test reads the stored tables, so it needs a lake in which they have been built. Unit tests "
                   "need neither, and `test --unit` runs only those."};

struct Entry {
  std::string node;
  const char* kind;
  run::TestOutcome outcome;
};

class Tester {
 public:
  explicit Tester(const Invocation& invocation) : invocation_(invocation), project_(open_project(invocation)) {
    if (!invocation.has("--unit")) open();
    analysis_ = std::make_shared<const analysis::Analysis>(
        analysis::analyse(project_, {.lake = state_.snapshot ? &state_ : nullptr,
                                     .outside = analysis::Outside::Offline,
                                     .rows = lake_ ? &lake_->connection() : nullptr}));
    chosen_ = run::select_tests(project_, *analysis_, selectors_of(invocation));
    options_.selected = selected_nodes(project_, *analysis_, invocation);
    const auto is_error = [](const Diagnostic& d) { return d.severity == Severity::Error; };
    has_fatal_errors_ = analysis_->has_project_errors;
    for (project::NodeId id = 0; id < project_.nodes.size(); ++id) {
      const analysis::NodeAnalysis& analysed = analysis_->nodes[id];
      has_fatal_errors_ = has_fatal_errors_ || (analysed.has_errors && !project_.nodes[id].fails_alone);
      if (options_.selected[id]) std::ranges::copy_if(analysed.diagnostics, std::back_inserter(own_errors_), is_error);
    }
    if (has_fatal_errors_) std::ranges::copy_if(analysis_->diagnostics, std::back_inserter(diagnostics_), is_error);
  }

  Exit run() {
    auto unit_tests = run::load_unit_tests(project_, *analysis_, diagnostics_);
    if (!has_errors(diagnostics_)) {
      std::erase_if(unit_tests, [&](const run::UnitTest& test) { return !options_.selected[test.model]; });
      run_unit_tests(unit_tests);
      run_rendered_unit_tests();
      if (!invocation_.has("--unit")) run_data_tests();
      append(diagnostics_, own_errors_);
      write_artifacts(project_, "test", outcomes_);
    }
    print();
    return has_errors(diagnostics_) ? Exit::Problem : Exit::Success;
  }

 private:
  void open() {
    try {
      lake_ = invocation_.has("--defer") ? lake::Lake::open_or_empty(project_) : lake::Lake::open(project_);
    } catch (const Failure& failure) {
      throw_if_interrupted();
      unreachable_ = failure.diagnostic;
      unreachable_->help = "`headwater test --unit` runs only the tests that need no lake";
    }
    if (!lake_) return;
    state_ = lake::read_state(*lake_);
  }

  void add(project::NodeId node, const char* kind, run::TestOutcome outcome) {
    if (outcome.diagnostic) diagnostics_.push_back(*outcome.diagnostic);
    const lake::TestResult& result = outcome.result;
    outcomes_.push_back({project_.nodes[node].name, result.name, result.status, "", 0, result.failures});
    entries_.push_back({project_.nodes[node].name.str(), kind, std::move(outcome)});
  }

  [[nodiscard]] std::vector<const analysis::Test*> chosen_tests(bool are_unit) const {
    std::vector<const analysis::Test*> tests;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      const analysis::Test& test = analysis_->tests[i];
      if (chosen_[i] && (test.rendered && test.rendered->is_unit) == are_unit) tests.push_back(&test);
    }
    return tests;
  }

  void run_one(const analysis::Test& test, const char* kind, duck::Connection& connection) {
    if (test.is_open) return add(test.node, kind, {{test.name, "skipped"}});
    try {
      add(test.node, kind, run::run_data_test(*analysis_, test, connection));
    } catch (const Failure& failure) {
      throw_if_interrupted();
      add(test.node, kind, {{test.name, "failed"}, failure.diagnostic});
    }
  }

  void run_unit_tests(const std::vector<run::UnitTest>& tests) {
    std::vector<std::optional<run::UnitTestRunner>> runners(core_count());
    std::vector<std::optional<Diagnostic>> problems(tests.size());
    parallel_for(tests.size(), [&](std::size_t i, std::size_t worker) {
      if (!runners[worker]) runners[worker].emplace(project_);
      problems[i] = runners[worker]->run(tests[i]);
    });
    for (std::size_t i = 0; i < tests.size(); ++i) {
      const auto& problem = problems[i];
      add(tests[i].model, "unit", {{tests[i].name, problem ? "failed" : "passed", problem ? 1 : 0}, problem});
    }
  }

  void run_rendered_unit_tests() {
    std::optional<duck::Connection> connection;
    for (const analysis::Test* test : chosen_tests(true)) {
      if (!connection) connection.emplace(duck::Database({project_.settings.timezone}));
      run_one(*test, "unit", *connection);
    }
  }

  void defer(const std::string& target) {
    std::vector<RelationName> read;
    for (const analysis::Test* test : chosen_tests(false)) {
      for (const project::NodeId id : test->reads) read.push_back(project_.nodes[id].name);
    }
    deferral_ = run::defer_reads(project_, *lake_, state_, target, read, diagnostics_);
  }

  void run_data_tests() {
    if (const auto target = invocation_.value("--defer"); target && lake_) defer(*target);
    const run::Context context{project_, analysis_, options_, {nullptr, state_, ""}, deferral_.get()};
    std::optional<Diagnostic> not_run;
    for (const analysis::Test* each : chosen_tests(false)) {
      const analysis::Test& test = *each;
      if (const auto unbuilt = lake_                ? run::unbuilt_input(context, test)
                               : test.reads.empty() ? test.node
                                                    : test.reads[0]) {
        add(test.node, "data", {{test.name, "skipped"}});
        not_run =
            unreachable_.value_or(warning(kNotRun,
                                          fmt::format("some data tests were skipped, because {} has not been built",
                                                      project_.nodes[*unbuilt].name.str()),
                                          {}, "`headwater run` builds and tests it"));
        continue;
      }
      run_one(test, "data", lake_->connection());
    }
    if (!not_run) return;
    // A command that tested nothing must not pass for one that did.
    if (count("skipped") == std::ssize(entries_)) not_run->severity = Severity::Error;
    diagnostics_.push_back(*not_run);
  }

  [[nodiscard]] std::int64_t count(std::string_view status) const {
    return std::ranges::count_if(entries_, [&](const Entry& entry) { return entry.outcome.result.status == status; });
  }

  void print() const {
    if (invocation_.has("--json")) {
      auto json = report::document();
      json["tests"] = report::array_of(entries_, [](const Entry& entry) {
        const lake::TestResult& result = entry.outcome.result;
        return report::Json{{"name", result.name},
                            {"node", entry.node},
                            {"kind", entry.kind},
                            {"status", result.status},
                            {"failures", result.failures}};
      });
      json["diagnostics"] = report::diagnostics_json(diagnostics_);
      return report::print_json(json);
    }
    report::print_diagnostics(diagnostics_);
    std::vector<std::vector<std::string>> rows;
    for (const auto& entry : entries_)
      rows.push_back({entry.outcome.result.status, entry.node, entry.outcome.result.name});
    std::string summary = fmt::format("{} passed, {} failed", count("passed"), count("failed"));
    for (const char* status : {"warned", "skipped"}) {
      if (count(status) > 0) summary += fmt::format(", {} {}", count(status), status);
    }
    report::print(entries_.empty() && has_errors(diagnostics_) ? "Nothing was tested, because the project has errors\n"
                                                               : text_table({}, rows) + summary + "\n");
  }

  const Invocation& invocation_;
  project::Project project_;
  std::unique_ptr<lake::Lake> lake_;
  std::optional<Diagnostic> unreachable_;
  lake::LakeState state_;
  std::unique_ptr<run::Deferral> deferral_;
  std::shared_ptr<const analysis::Analysis> analysis_;
  run::RunOptions options_;
  std::vector<bool> chosen_;  ///< by position in the analysis's tests
  bool has_fatal_errors_ = false;
  Diagnostics own_errors_;  ///< of the selected nodes, which stop no other's tests
  std::vector<Entry> entries_;
  std::vector<project::Outcome> outcomes_;
  Diagnostics diagnostics_;
};

}  // namespace

Command test_command() {
  return {"test",
          "Run the unit tests, and the data tests on the stored tables",
          {selector_option(), exclude_option(), flag("--unit", "Only unit tests, which need no lake and no connection"),
           defer_option(), var_option(), json_option()},
          [](const Invocation& invocation) { return Tester(invocation).run(); }};
}

}  // namespace hw::cli
