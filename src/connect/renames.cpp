#include "connect/renames.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "types/common_type.hpp"

namespace hw::connect {
namespace {

const Code kLooksRenamed{
    "HW1402", "a source seems to have renamed a column",
    "One column went as another came, so the old one would be NULL in every new row. That is an error "
    "where a model reads it. `renamed_column: old -> new` makes one column of the two, with the "
    "stored values. `allow_missing_columns: true` says that the two have nothing to do with each other."};

}  // namespace

std::optional<std::string> likely_new_name(const Column& gone, const Columns& before, const Columns& after) {
  const std::string name = lower(gone.name);
  const auto place = find_column(before, gone.name) - before.data();
  std::optional<std::string> best;
  int highest = 0;
  for (const auto& column : after) {
    if (find_column(before, column.name) != nullptr) continue;
    const std::string other = lower(column.name);
    const bool is_alike =
        other.find(name) != std::string::npos || name.find(other) != std::string::npos || closest(name, {other});
    const bool fits = common_type(gone.type, column.type) || (is_numeric(gone.type.id) && is_numeric(column.type.id));
    const int score = (is_alike ? 4 : 0) + (fits ? 2 : 0) + (&column - after.data() == place ? 1 : 0);
    if (score <= highest) continue;
    highest = score;
    best = column.name;
  }
  return best;
}

Diagnostic looks_renamed(const std::string& column, const std::string& likely, const std::string& where) {
  return warning(
      kLooksRenamed, fmt::format("`{}` is gone from {}, and seems to be called `{}` now", column, where, likely), {},
      fmt::format("add `renamed_column: {0} -> {1}` to go on with the new name, or `renamed_column: {1} -> {0}` "
                  "with the old one; if it is another column, add `allow_missing_columns: true`",
                  dotted_part(column), dotted_part(likely)));
}

bool says_renamed(const Diagnostic& diagnostic, const std::string& column) {
  return diagnostic.code == &kLooksRenamed && lower(diagnostic.message).starts_with("`" + lower(column) + "` is gone");
}

Columns with_new_names(Columns columns, const std::vector<project::RenamedColumn>& renames) {
  for (const auto& rename : renames) {
    const Column* old = find_column(columns, rename.from);
    if (old != nullptr && find_column(columns, rename.to) == nullptr) columns[old - columns.data()].name = rename.to;
  }
  return columns;
}

}  // namespace hw::connect
