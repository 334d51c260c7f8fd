#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "base/encoding.hpp"

/// Each program here defines `fuzz`. It may throw a Failure, as the parser's refusal. Any other exception is a finding.
namespace hw {

void fuzz(const std::string& bytes);

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("it is false that ") + claim);
}

/// Any bytes as text that `decode_source` could hand on.
inline SourcePtr as_source(const std::string& path, const std::string& bytes) {
  std::string text = to_utf8(bytes, "UTF-8").value_or(to_utf8(bytes, "ISO-8859-1").value_or(""));
  std::ranges::replace(text, '\0', ' ');
  return make_source(path, std::move(text));
}

inline void check_diagnostics(const Diagnostics& diagnostics) {
  for (const auto& [code, severity, message, span, help, notes] : diagnostics) {
    require(code != nullptr && !message.empty(), "a diagnostic has a code and a message");
    if (!span.file) continue;
    const std::size_t size = span.file->text.size();
    require(span.offset <= size && span.length <= size - span.offset, "a span lies within its file");
  }
}

}  // namespace hw
