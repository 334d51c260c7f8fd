#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hw::report {

using Json = nlohmann::ordered_json;

/// `{"format": 1}`, the start of every document.
Json document();

/// Indented, or on one line. Secrets are redacted in its strings, and bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json, bool indented = true);

/// Results go to stdout, and progress and diagnostics to stderr. Text is redacted.
void print(std::string_view text);
void print_json(const Json& json);
void print_error(std::string_view text);
/// To stdout as it is: for the text of `to_text`, which is redacted already, and for the rows of a table.
void print_document(std::string_view text);

enum class Style { Bold, Dim, Red, Green, Yellow, Blue };

/// Adds colour only for a terminal, and not where NO_COLOR is set.
struct Painter {
  bool enabled = false;

  static Painter for_stdout();
  static Painter for_stderr();
  [[nodiscard]] std::string operator()(Style style, std::string_view text) const;
};

}  // namespace hw::report
