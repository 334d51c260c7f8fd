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

}  // namespace

TestOutcome run_data_test(const analysis::Analysis& analysis, const analysis::Test& test, duck::Connection& connection,
                          std::optional<std::int64_t> rows_before) {
  const RunnableSql script = runnable(analysis.compiler->compile(test.script));
  lake::Offenders offenders;
  std::optional<std::string> finding;
  try {
    set_up(connection, script);
    if (test.row_count) {
      finding = outside_bounds(*test.row_count, connection.integer(script.query), rows_before);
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
                        test.severity,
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
  if (test.severity != Severity::Error) diagnostic.help.clear();
  return {{test.name, test.severity == Severity::Error ? "failed" : "warned", offenders.count}, std::move(diagnostic)};
}

std::optional<NodeId> unbuilt_input(const Context& context, const analysis::Test& test) {
  for (const NodeId id : test.reads) {
    if (context.readable(id) == nullptr) return id;
  }
  return std::nullopt;
}

std::string test_key(const project::Node& node, const std::string& test) { return node.name.key() + " " + test; }

}  // namespace hw::run
