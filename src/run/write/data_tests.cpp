#include "run/write/data_tests.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "lake/row_checks.hpp"
#include "run/write/model_sql.hpp"
#include "run/write/row_count.hpp"

namespace hw::run {
namespace {

const Code kTestFailed{"HW0420", "a data test failed",
                       "A test runs on the table as it will be, before the write commits. When it fails, the write is "
                       "rolled back, the previous table stays, and the models downstream are not built. With "
                       "`severity=warn`, or under `run --tests warn`, it only reports."};

struct Verdict {
  std::int64_t failures = 0;
  std::optional<Severity> severity;
};

Verdict judge(const analysis::Test& test, const project::Thresholds& thresholds, duck::Connection& connection,
              const duck::Sql& query) {
  const duck::Table judged = connection.query(duck::sql(
      "SELECT CAST({0}\n AS BIGINT), {0}\n {1}\n, {0}\n {2}\n FROM ({3}\n)", duck::Sql::trusted(thresholds.measure),
      duck::Sql::trusted(thresholds.warn_if), duck::Sql::trusted(thresholds.error_if), query));
  if (judged.rows.size() != 1) {
    throw Failure(kTestFailed,
                  fmt::format("test {} could not be judged: `{}` is no aggregate", test.name, thresholds.measure),
                  test.span, "make `fail_calc` an aggregate, such as count(*)");
  }
  const duck::Row& row = judged.rows[0];
  if (row.boolean(2)) return {row.integer(0), test.severity};
  return {row.integer(0), row.boolean(1) ? std::optional(Severity::Warning) : std::nullopt};
}

}  // namespace

TestOutcome run_data_test(const analysis::Analysis& analysis, const analysis::Test& test, duck::Connection& connection,
                          std::optional<std::int64_t> rows_before) {
  const RunnableSql script = runnable(analysis.compiler->compile(test.script));
  lake::Offenders offenders;
  std::optional<std::string> finding;
  Severity severity = test.severity;
  try {
    set_up(connection, script);
    if (test.row_count) {
      finding = outside_bounds(*test.row_count, connection.integer(script.query), rows_before);
    } else if (test.rendered && test.rendered->thresholds) {
      const Verdict verdict = judge(test, *test.rendered->thresholds, connection, script.query);
      if (verdict.severity) {
        severity = *verdict.severity;
        offenders = lake::find_offenders(connection, script.query);
        offenders.count = verdict.failures;
        finding = "found " + count_of(verdict.failures, "failure");
      }
    } else if (offenders = lake::find_offenders(connection, script.query); offenders.count > 0) {
      finding = "found " + count_of(offenders.count, "offending row");
    }
    clean_up(connection, script);
  } catch (const duck::QueryFailure& failure) {
    throw Failure(*failure.diagnostic.code, fmt::format("test {} could not run: {}", test.name, failure.what()),
                  test.span);
  }
  if (!finding) return {{test.name, "passed"}};
  Diagnostic diagnostic{&kTestFailed,
                        severity,
                        fmt::format("test {} {}", test.name, *finding),
                        test.span,
                        "correct the data or the model, or mark the test `severity=warn`",
                        {offenders.sample}};
  if (test.row_count) {
    offenders.count = 1;
    diagnostic.notes.clear();
    diagnostic.help =
        "correct the input; or if that number is right, change the bounds, or accept it once with `run --tests warn`";
  }
  if (test.rendered) {
    diagnostic.help = test.rendered->is_unit ? "fix the model, or what the test expects"
                                             : "correct the data or the model, or give the test `severity: warn`";
  }
  if (severity != Severity::Error) diagnostic.help.clear();
  return {{test.name, severity == Severity::Error ? "failed" : "warned", offenders.count}, std::move(diagnostic)};
}

std::optional<NodeId> unbuilt_input(const Context& context, const analysis::Test& test) {
  for (const NodeId id : test.reads) {
    if (context.readable(id) == nullptr) return id;
  }
  return std::nullopt;
}

std::string test_key(const project::Node& node, const std::string& test) { return node.name.key() + " " + test; }

}  // namespace hw::run
