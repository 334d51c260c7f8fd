#include "connect/files/old_names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "duck/convert.hpp"
#include "types/common_type.hpp"

namespace hw::connect::files {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kTwoColumns{
    "HW1403", "a renamed column's two names do not hold the same",
    "`renamed_column: old -> new` reads both names in a source's files as one column. Some type must "
    "hold the values of both, and a row that has both must have the same value in each."};

Sql merged_value(const Column& old, const Column* current, const Column& result) {
  const auto value = [&](const Column& column) {
    return duck::convert({column, result, CastMode::Assign, false, false});
  };
  if (current == nullptr) return value(old);
  const auto message = fmt::format("`{}` is said to be renamed to `{}`, but a row has different values in the two",
                                   old.name, result.name);
  return sql("CASE WHEN {0} <> {1} THEN error({2}) ELSE coalesce({0}, {1}) END", value(*current), value(old),
             duck::Literal{message});
}

}  // namespace

ReadRequest with_old_names(const ReadRequest& request) {
  ReadRequest wider = request;
  for (Columns* columns : {&wider.declared, &wider.stored, &wider.earlier}) {
    for (std::size_t i = request.renamed_columns.size(); i-- > 0;) {
      const auto& rename = request.renamed_columns[i];
      const Column* current = find_column(*columns, rename.to);
      if (current != nullptr && find_column(*columns, rename.from) == nullptr)
        columns->push_back({rename.from, current->type});
    }
  }
  return wider;
}

void merge_old_names(const ReadRequest& request, Contents& contents, Scan& scan) {
  for (const auto& rename : request.renamed_columns) {
    const Column* old = find_column(scan.columns, rename.from);
    if (old == nullptr) continue;
    const Column* current = find_column(scan.columns, rename.to);
    const auto type = current != nullptr ? common_type(current->type, old->type) : old->type;
    if (!type) {
      throw Failure(kTwoColumns,
                    fmt::format("`{}` is {}, but `{}` is {}", old->name, to_string(old->type), current->name,
                                to_string(current->type)),
                    rename.span,
                    fmt::format("declare the source's `columns:`, with a type for `{}` that holds both", rename.to));
    }
    const Column result{rename.to, *type};
    Columns columns;
    std::vector<Sql> values;
    for (const auto& column : scan.columns) {
      if (&column == current) continue;
      columns.push_back(&column == old ? result : column);
      values.push_back(sql("{} AS {}",
                           &column == old ? merged_value(*old, current, result) : to_sql(Identifier{column.name}),
                           Identifier{columns.back().name}));
    }
    if (!scan.rows.empty()) scan.rows = sql("SELECT {} FROM ({}\n)", duck::join(values), scan.rows);
    scan.columns = std::move(columns);
    for (auto& names : contents.names) {
      std::ranges::replace_if(names, [&](const std::string& name) { return iequals(name, rename.from); }, rename.to);
    }
  }
}

}  // namespace hw::connect::files
