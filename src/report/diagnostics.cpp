#include "report/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "report/advice.hpp"

namespace hw::report {
namespace {

constexpr std::size_t kContextBytes = 100;

std::string one_line(std::string_view text) { return printable(replace_all(text, "\t", "    ")); }

std::string indented(std::string_view text, const std::string& indent) {
  auto lines = split(text.substr(0, text.find_last_not_of('\n') + 1), '\n');
  for (auto& line : lines) line = one_line(line);
  return join(lines, "\n" + indent);
}

struct Snippet {
  std::string line;
  std::size_t indent = 0;
  std::size_t width = 1;
};

/// The span's line, cut around it where it is very long. It is redacted first, so that no cut halves a secret.
Snippet snippet_of(const Span& span) {
  const std::string line = redact(span.line());
  const std::size_t column = span.offset - (span.line().data() - span.file->text.data());
  // What follows the span is the same in both, unless the span is in a secret or before one.
  const std::string_view rest = span.line().substr(std::min(column, span.line().size()));
  const std::size_t start = line.ends_with(rest) ? line.size() - rest.size() : character_start(line, column);
  const std::size_t end = character_start(line, start + std::min(span.length, kContextBytes));
  const std::size_t from = character_start(line, start - std::min(start, kContextBytes));
  const std::size_t to = character_start(line, end + kContextBytes);
  const std::string before = (from > 0 ? "…" : "") + one_line(line.substr(from, start - from));
  const std::string marked = one_line(line.substr(start, end - start));
  return {before + marked + one_line(line.substr(end, to - end)) + (to < line.size() ? "…" : ""),
          character_count(before), std::max<std::size_t>(1, character_count(marked))};
}

}  // namespace

std::string render(const Diagnostic& diagnostic, const Painter& paint) {
  constexpr Style kStyles[] = {Style::Red, Style::Yellow, Style::Blue};
  const Style style = kStyles[static_cast<int>(diagnostic.severity)];
  const Span& span = diagnostic.span;
  const std::string number = std::to_string(span.position().line);
  const std::string margin(number.size() + 2, ' ');
  const std::string bar = paint(Style::Blue, "|");

  std::string text = paint(style, fmt::format("{}[{}]", to_string(diagnostic.severity), diagnostic.code->id)) + ": " +
                     paint(Style::Bold, indented(diagnostic.message, margin)) + "\n";
  if (span.file) text += fmt::format("{}{} {}\n", margin.substr(1), paint(Style::Blue, "-->"), printable(span.str()));
  if (!trim(span.line()).empty()) {
    const Snippet snippet = snippet_of(span);
    text += fmt::format("{0}{1}\n {2} {1} {3}\n{0}{1} {4}{5}\n", margin, bar, paint(Style::Blue, number), snippet.line,
                        std::string(snippet.indent, ' '), paint(style, std::string(snippet.width, '^')));
  }
  for (const auto& note : diagnostic.notes)
    text += fmt::format("{}= {}\n", margin, indented(with_target(note), margin + "  "));
  if (!diagnostic.help.empty())
    text += fmt::format("{}= help: {}\n", margin, indented(with_target(diagnostic.help), margin + "  "));
  return text;
}

void print_diagnostics(const Diagnostics& diagnostics) {
  for (const auto& diagnostic : diagnostics) print_error(render(diagnostic, Painter::for_stderr()) + "\n");
}

Json diagnostic_json(const Diagnostic& diagnostic) {
  const Span& span = diagnostic.span;
  const auto placed = [&](Json value) { return span.file ? std::move(value) : Json(); };
  const Position position = span.position();
  std::vector<std::string> notes = diagnostic.notes;
  for (auto& note : notes) note = with_target(std::move(note));
  return {{"code", diagnostic.code->id},
          {"severity", to_string(diagnostic.severity)},
          {"file", placed(span.file ? span.file->path : "")},
          {"line", placed(position.line)},
          {"column", placed(position.column)},
          {"message", diagnostic.message},
          {"help", with_target(diagnostic.help)},
          {"snippet", placed(span.file ? snippet_of(span).line : "")},
          {"notes", notes}};
}

Json diagnostics_json(const Diagnostics& diagnostics) {
  Json list = Json::array();
  for (const auto& diagnostic : diagnostics) list.push_back(diagnostic_json(diagnostic));
  return list;
}

}  // namespace hw::report
