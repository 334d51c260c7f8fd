#pragma once

#include <string>
#include <vector>

namespace hw::dbt {

struct Edit {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string text;
};
using Edits = std::vector<Edit>;

/// Text that remembers where each of its bytes was before it was edited.
class EditedSql {
 public:
  explicit EditedSql(std::string text = "") : text_(std::move(text)) {}

  /// An edit that overlaps an earlier one is dropped.
  void apply(Edits edits);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::size_t original_offset(std::size_t offset) const;

 private:
  /// From `after` on, the text is what it was from `before` on.
  struct Anchor {
    std::size_t after = 0;
    std::size_t before = 0;
  };

  std::string text_;
  std::vector<std::vector<Anchor>> rounds_;
};

}  // namespace hw::dbt
