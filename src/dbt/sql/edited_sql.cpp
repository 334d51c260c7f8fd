#include "dbt/sql/edited_sql.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace hw::dbt {

void EditedSql::apply(Edits edits) {
  if (edits.empty()) return;
  std::ranges::stable_sort(edits, {}, &Edit::offset);
  std::vector<Anchor> anchors{{}};
  std::string edited;
  for (const Edit& edit : edits) {
    const std::size_t copied = anchors.back().before;
    if (edit.offset < copied) continue;
    edited.append(text_, copied, edit.offset - copied).append(edit.text);
    anchors.push_back({edited.size(), edit.offset + edit.length});
  }
  text_ = edited.append(text_, anchors.back().before);
  rounds_.push_back(std::move(anchors));
}

std::size_t EditedSql::original_offset(std::size_t offset) const {
  for (auto round = rounds_.rbegin(); round != rounds_.rend(); ++round) {
    const auto next = std::ranges::upper_bound(*round, offset, {}, &Anchor::after);
    offset = std::prev(next)->before + (offset - std::prev(next)->after);
    if (next != round->end()) offset = std::min(offset, next->before);
  }
  return offset;
}

}  // namespace hw::dbt
