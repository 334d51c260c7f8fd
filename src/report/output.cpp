#include "report/output.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/redact.hpp"

namespace hw::report {
namespace {

void redact_strings(Json& json) {
  if (json.is_string()) json = redact(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (auto& child : json) redact_strings(child);
}

void write(std::FILE* stream, std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
  static_cast<void>(std::fflush(stream));
}

Painter painter_for(int descriptor) { return {isatty(descriptor) != 0 && std::getenv("NO_COLOR") == nullptr}; }

}  // namespace

Json document() { return {{"format", 1}}; }

std::string to_text(const Json& json, bool indented) {
  Json copy = json;
  redact_strings(copy);
  return copy.dump(indented ? 2 : -1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void print(std::string_view text) { write(stdout, redact(text)); }

void print_json(const Json& json) { write(stdout, to_text(json)); }

void print_error(std::string_view text) { write(stderr, redact(text)); }

void print_document(std::string_view text) { write(stdout, text); }

Painter Painter::for_stdout() { return painter_for(STDOUT_FILENO); }

Painter Painter::for_stderr() { return painter_for(STDERR_FILENO); }

std::string Painter::operator()(Style style, std::string_view text) const {
  constexpr const char* kCodes[] = {"1", "2", "1;31", "32", "1;33", "1;34"};
  if (!enabled) return std::string(text);
  return std::string("\x1b[") + kCodes[static_cast<int>(style)] + "m" + std::string(text) + "\x1b[0m";
}

}  // namespace hw::report
