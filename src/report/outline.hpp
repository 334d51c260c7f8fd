#pragma once

#include <string>
#include <string_view>

namespace hw::report {

/// Writes headings and a two-level list, as plain text or as Markdown.
class Outline {
 public:
  explicit Outline(bool markdown) : markdown_(markdown) {}

  /// A user's text, such as a name or a value. It can neither break the line nor become markup.
  [[nodiscard]] std::string code(std::string_view text) const;
  [[nodiscard]] std::string strong(std::string_view words) const;

  /// These take the program's own words, with any of the user's passed through `code`.
  void paragraph(std::string_view text);
  void heading(std::string_view text);
  void item(std::string_view text);
  void detail(std::string_view text);

  /// Markdown is cut short where it would not fit in a comment on a pull request.
  [[nodiscard]] std::string str() const;

 private:
  bool markdown_;
  std::string text_;
};

}  // namespace hw::report
