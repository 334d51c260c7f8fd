#include "report/diagram.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/text_table.hpp"

namespace hw::report {
namespace {

/// Mermaid reads HTML and Markdown in a label, and `#35;` as a character.
std::string mermaid_string(std::string_view text) {
  std::string result = "\"";
  for (const char character : printable(text)) {
    const bool is_markup = std::string_view("\"#&<>`*%\\|$").find(character) != std::string_view::npos;
    result += is_markup ? fmt::format("#{};", static_cast<int>(character)) : std::string(1, character);
  }
  return result + "\"";
}

std::string dot_string(std::string_view text) {
  return "\"" + replace_all(replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;") + "\"";
}

}  // namespace

Diagram::Box Diagram::box(const std::string& group, const std::string& name) {
  const auto [entry, is_new] = groups_[group].emplace(name, box_count_);
  if (is_new) ++box_count_;
  return entry->second;
}

void Diagram::mark(Box box, std::string_view note) { notes_[box].append(" [").append(note).append("]"); }

void Diagram::arrow(Box from, Box to, std::string_view label, bool dashed) { arrows_.emplace(from, to, label, dashed); }

std::string Diagram::label(Box box, const std::string& name) const {
  const auto note = notes_.find(box);
  return note == notes_.end() ? name : name + note->second;
}

std::string Diagram::mermaid() const {
  std::string text = "flowchart LR\n";
  std::size_t number = 0;
  for (const auto& [group, boxes] : groups_) {
    text += fmt::format("  subgraph r{}[{}]\n", number++, mermaid_string(group));
    for (const auto& [name, box] : boxes) text += fmt::format("    c{}[{}]\n", box, mermaid_string(label(box, name)));
    text += "  end\n";
  }
  for (const auto& [from, to, name, dashed] : arrows_) {
    text += fmt::format("  c{} {}|{}| c{}\n", from, dashed ? "-.->" : "-->", mermaid_string(name), to);
  }
  return text;
}

std::string Diagram::dot() const {
  std::string text = "digraph lineage {\n  rankdir=LR;\n  node [shape=box];\n";
  std::size_t number = 0;
  for (const auto& [group, boxes] : groups_) {
    text += fmt::format("  subgraph cluster_{} {{\n    label={};\n", number++, dot_string(group));
    for (const auto& [name, box] : boxes)
      text += fmt::format("    c{} [label={}];\n", box, dot_string(label(box, name)));
    text += "  }\n";
  }
  for (const auto& [from, to, name, dashed] : arrows_) {
    text += fmt::format("  c{} -> c{} [label={}{}];\n", from, to, dot_string(name), dashed ? ", style=dashed" : "");
  }
  return text + "}\n";
}

}  // namespace hw::report
