#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/compile/compiler.hpp"
#include "base/hash.hpp"

namespace hw::run {

/// A test of tests/*.yml: rows for a model's inputs, and the rows that its query must then return.
struct UnitTest {
  std::string name;
  project::NodeId model = 0;
  Span span;
  /// Covers all that the test gives and expects, the model's SQL with its macros and variables, and the inputs' types.
  Hash fingerprint;

  duck::Sql inputs;  ///< statements that create them
  analysis::Script script;
  std::optional<std::string> now;
  project::ConfigValue expected;
  /// What the query returns, unless that is known only once the test's inputs and variables are in place.
  std::optional<Columns> columns;
};

/// In order of file and place. A test that has a mistake is reported and left out. So, silently, is one whose model
/// has an error. It starts no DuckDB for a project without unit tests.
std::vector<UnitTest> load_unit_tests(const project::Project& project, const analysis::Analysis& analysis,
                                      Diagnostics& diagnostics);

/// Runs unit tests in a DuckDB of its own, in memory, which it starts for the first. No test sees another's tables.
class UnitTestRunner {
 public:
  explicit UnitTestRunner(const project::Project& project) : project_(project) {}

  /// Nothing where the test passes. Throws only when interrupted.
  std::optional<Diagnostic> run(const UnitTest& test);

 private:
  duck::Connection& connection();
  void set_clock(const std::optional<std::string>& now);
  std::optional<Diagnostic> compare(const UnitTest& test);

  const project::Project& project_;
  std::optional<duck::Connection> connection_;
  bool has_clock_ = false;
};

}  // namespace hw::run
