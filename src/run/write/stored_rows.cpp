#include "run/write/stored_rows.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "lake/renamed_columns.hpp"

namespace hw::run {

void rename_stored_columns(Context& context, lake::Lake& lake, project::NodeId id) {
  const auto& renames = context.node(id).write.renamed_columns;
  const lake::StoredTable* stored = context.continued(id);
  if (stored == nullptr || renames.empty()) return;
  const auto renamed = lake::after_renames(stored->columns, renames, context.analysed(id).table_columns);
  const auto is_same = [](const lake::RenamedStored& each) {
    return each.from.size() == 1 && each.from[0].name == each.column.name;
  };
  if (std::ranges::all_of(renamed, is_same)) return;

  lake::WriteRecord write = context.journal.draft(stored->name, "update", context.time);
  lake::rename_columns(lake, *stored, renamed);
  const auto founding = std::exchange(write.founding_columns, {});
  write.columns.clear();
  for (const auto& [column, from] : renamed) {
    write.columns.push_back(column);
    if (from.size() == 1 && contains_name(founding, from[0].name)) write.founding_columns.push_back(column.name);
  }
  write.versions = {random_id()};
  context.journal.add(write);
}

void remove_stored_rows(Context& context, lake::Lake& lake, project::NodeId id, const duck::Sql& condition) {
  const lake::StoredTable* stored = context.continued(id);
  if (stored == nullptr) return;
  lake::WriteRecord write = context.journal.draft(stored->name, "update", context.time);
  const auto removed =
      lake.connection().integer(duck::sql("DELETE FROM {} WHERE {}", lake.table(stored->name), condition));
  if (removed == 0) return;
  if (write.rows_total) *write.rows_total -= removed;
  write.versions = {random_id()};
  context.journal.add(write);
}

}  // namespace hw::run
