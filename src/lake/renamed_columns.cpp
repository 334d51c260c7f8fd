#include "lake/renamed_columns.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "lake/layout.hpp"
#include "lake/table.hpp"
#include "types/common_type.hpp"

namespace hw::lake {

std::vector<RenamedStored> after_renames(const Columns& stored, const std::vector<project::RenamedColumn>& renames,
                                         const Columns& wanted) {
  std::vector<RenamedStored> result;
  result.reserve(stored.size());
  for (const auto& column : stored) result.push_back({column, {column}});
  const auto find = [&](const std::string& name) {
    return std::ranges::find_if(result, [&](const RenamedStored& each) { return iequals(each.column.name, name); });
  };
  for (const auto& rename : renames) {
    const auto old = find(rename.from);
    const auto current = find(rename.to);
    if (old == result.end()) continue;
    if (current == result.end()) {
      old->column.name = rename.to;
    } else if (find_column(wanted, rename.from) == nullptr) {
      current->column.type = common_type(current->column.type, old->column.type).value_or(current->column.type);
      current->from.insert(current->from.end(), old->from.begin(), old->from.end());
      result.erase(old);
    }
  }
  return result;
}

void rename_columns(Lake& lake, const StoredTable& table, const std::vector<RenamedStored>& columns) {
  using duck::Identifier;
  using duck::sql;
  if (columns.size() < table.columns.size()) {
    Columns merged;
    for (const auto& each : columns) merged.push_back(each.column);
    const auto value = [](const RenamedStored& each) {
      const auto cast = [&](const Column& from) {
        return sql("CAST({} AS {})", Identifier{from.name}, each.column.type);
      };
      return sql("coalesce({}) AS {}", duck::join_each(each.from, cast), Identifier{each.column.name});
    };
    copy_table(lake, sql("(SELECT {} FROM {})", duck::join_each(columns, value), lake.table(table.name)), table.name,
               merged, stored_partition_keys(lake, table.name, lake.base_snapshot()), &table);
  } else {
    for (const auto& [column, from] : columns) {
      if (column.name == from.front().name) continue;
      lake.connection().execute(sql("ALTER TABLE {} RENAME COLUMN {} TO {}", lake.table(table.name),
                                    Identifier{from.front().name}, Identifier{column.name}));
    }
  }
  if (traits_of(table).keeps_history) create_current_view(lake, table.name);
}

}  // namespace hw::lake
