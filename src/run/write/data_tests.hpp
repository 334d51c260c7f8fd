#pragma once

#include <optional>
#include <string>

#include "duck/database.hpp"
#include "run/context.hpp"

namespace hw::run {

struct TestOutcome {
  lake::TestResult result;
  /// An error or a warning, as the test's severity says, with a few of the offending rows.
  std::optional<Diagnostic> diagnostic;
};

/// Throws a Failure where the test's query fails, which aborts an open transaction.
/// `rows_before` is what the table had before the write that is being tested, if one is.
TestOutcome run_data_test(const analysis::Analysis& analysis, const analysis::Test& test, duck::Connection& connection,
                          std::optional<std::int64_t> rows_before = std::nullopt);

/// The first relation that a test reads and that has not been built, if any.
std::optional<NodeId> unbuilt_input(const Context& context, const analysis::Test& test);

/// Names a test in the lake's bookkeeping.
std::string test_key(const project::Node& node, const std::string& test);

}  // namespace hw::run
