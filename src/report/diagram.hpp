#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

namespace hw::report {

/// Boxes in labelled groups, and arrows between the boxes. Any text is safe in it.
class Diagram {
 public:
  using Box = std::size_t;

  /// The box of that name in that group, which is added the first time.
  Box box(const std::string& group, const std::string& name);
  /// Adds to the box's label.
  void mark(Box box, std::string_view note);
  void arrow(Box from, Box to, std::string_view label, bool dashed = false);

  [[nodiscard]] std::string mermaid() const;
  [[nodiscard]] std::string dot() const;

 private:
  [[nodiscard]] std::string label(Box box, const std::string& name) const;

  std::map<std::string, std::map<std::string, Box>> groups_;
  std::map<Box, std::string> notes_;
  std::set<std::tuple<Box, Box, std::string, bool>> arrows_;
  std::size_t box_count_ = 0;
};

}  // namespace hw::report
