#include "base/diagnostic.hpp"

#include <algorithm>
#include <map>
#include <new>
#include <tuple>

#include "base/text.hpp"

namespace hw {
namespace {

std::vector<const Code*>& registry() {
  static std::vector<const Code*> codes;
  return codes;
}

const Code kUsage{"HW0900", "the command line is wrong",
                  "A flag, a selector or an argument does not fit the command. `headwater COMMAND --help` lists what "
                  "each command takes."};

const Code kUnexpected{"HW0999", "an unexpected failure",
                       "Something failed that Headwater has no better description for. The message is that of the "
                       "operating system or the library that failed. Uncommitted work was rolled back."};

auto sort_key(const Diagnostic& d) {
  return std::tuple(d.span.file ? std::string_view(d.span.file->path) : "", d.span.file ? d.span.file->first_line : 0,
                    d.span.offset, d.code->id, std::string_view(d.message));
}

/// A file that is something else altogether has a mistake on every line, and finding each one's line is quadratic.
void drop_floods(Diagnostics& sorted) {
  constexpr std::size_t kMostAlike = 1000;
  constexpr const char* kLast = "no more of these are shown for this file";
  if (sorted.size() <= kMostAlike) return;
  std::map<std::tuple<std::string, const Code*, Severity>, std::size_t> counts;
  Diagnostics kept;
  for (auto& d : sorted) {
    const std::size_t count = d.span.file ? ++counts[{d.span.file->path, d.code, d.severity}] : 0;
    if (count == kMostAlike && !contains_name(d.notes, kLast)) d.notes.emplace_back(kLast);
    if (count <= kMostAlike) kept.push_back(std::move(d));
  }
  sorted = std::move(kept);
}

}  // namespace

Code::Code(std::string_view id, std::string_view title, std::string_view explanation)
    : id(id), title(title), explanation(explanation) {
  registry().push_back(this);
}

std::vector<const Code*> all_codes() {
  auto codes = registry();
  std::ranges::sort(codes, {}, &Code::id);
  return codes;
}

std::string_view to_string(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "note";
}

Diagnostic error(const Code& code, std::string message, Span span, std::string help) {
  return {&code, Severity::Error, std::move(message), std::move(span), std::move(help)};
}

Diagnostic warning(const Code& code, std::string message, Span span, std::string help) {
  return {&code, Severity::Warning, std::move(message), std::move(span), std::move(help)};
}

Diagnostic note(const Code& code, std::string message, Span span, std::string help) {
  return {&code, Severity::Note, std::move(message), std::move(span), std::move(help)};
}

bool has_errors(const Diagnostics& diagnostics) {
  return std::ranges::any_of(diagnostics, [](const Diagnostic& d) { return d.severity == Severity::Error; });
}

void append(Diagnostics& diagnostics, const Diagnostics& more) {
  diagnostics.insert(diagnostics.end(), more.begin(), more.end());
}

void sort_diagnostics(Diagnostics& diagnostics) {
  std::ranges::sort(diagnostics, {}, sort_key);
  const auto repeats = std::ranges::unique(diagnostics, {}, sort_key);
  diagnostics.erase(repeats.begin(), repeats.end());
  drop_floods(diagnostics);
}

Failure::Failure(const Code& code, std::string message, Span span, std::string help)
    : diagnostic(error(code, std::move(message), std::move(span), std::move(help))) {}

UsageError::UsageError(std::string message, std::string help)
    : Failure(kUsage, std::move(message), {}, std::move(help)) {}

Diagnostic to_diagnostic(const std::exception& exception, const Span& fallback) {
  const auto* failure = dynamic_cast<const Failure*>(&exception);
  Diagnostic diagnostic = failure != nullptr ? failure->diagnostic : error(kUnexpected, exception.what());
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    diagnostic.message = "the system refused more memory";
    diagnostic.help = "raise any `ulimit -v`, or lower `resources: {memory: ...}` in headwater.yml";
  }
  if (!diagnostic.span.file) diagnostic.span = fallback;
  return diagnostic;
}

}  // namespace hw
