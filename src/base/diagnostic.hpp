#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace hw {

/// A kind of problem, and what `headwater explain` says of it. Define each as a constant beside the rule
/// that raises it; that also enters it in `all_codes`.
///
/// HW00xx project files, HW01xx names and SQL, HW02xx lineage, HW03xx typed writes, HW04xx the lake and runs,
/// HW05xx files, sources and sinks, HW06xx packages and outside connectors, HW07xx dbt, HW08xx engines,
/// HW09xx commands and the machine.
struct Code {
  Code(std::string_view id, std::string_view title, std::string_view explanation);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  std::string_view id;
  std::string_view title;
  std::string_view explanation;
};

/// In order of id.
std::vector<const Code*> all_codes();

enum class Severity { Error, Warning, Note };

std::string_view to_string(Severity severity);

/// A problem as data. `report/diagnostics.hpp` renders it.
struct Diagnostic {
  const Code* code = nullptr;
  Severity severity = Severity::Error;
  std::string message;
  Span span;
  std::string help;
  std::vector<std::string> notes;
};
using Diagnostics = std::vector<Diagnostic>;

Diagnostic error(const Code& code, std::string message, Span span = {}, std::string help = "");
Diagnostic warning(const Code& code, std::string message, Span span = {}, std::string help = "");
Diagnostic note(const Code& code, std::string message, Span span = {}, std::string help = "");

bool has_errors(const Diagnostics& diagnostics);
void append(Diagnostics& diagnostics, const Diagnostics& more);
/// Orders by file and place, and drops repeats.
void sort_diagnostics(Diagnostics& diagnostics);

/// Thrown when the work cannot go on.
class Failure : public std::exception {
 public:
  explicit Failure(Diagnostic diagnostic) : diagnostic(std::move(diagnostic)) {}
  Failure(const Code& code, std::string message, Span span = {}, std::string help = "");
  [[nodiscard]] const char* what() const noexcept override { return diagnostic.message.c_str(); }

  Diagnostic diagnostic;
};

/// The command line is wrong: exit status 2.
class UsageError : public Failure {
 public:
  explicit UsageError(std::string message, std::string help = "");
};

/// Any exception as a diagnostic, placed at `fallback` if it has no place of its own.
Diagnostic to_diagnostic(const std::exception& exception, const Span& fallback = {});

}  // namespace hw
