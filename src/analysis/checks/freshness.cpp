#include "analysis/checks/freshness.hpp"

#include <fmt/core.h>

#include "analysis/bind/sql_errors.hpp"

namespace hw::analysis {
namespace {

const Code kFreshnessColumn{"HW1202", "a freshness column holds no times",
                            "With `column=`, a table is overdue when the newest value of that column is older than "
                            "its `@freshness`. So the column is a date or a timestamp."};

}  // namespace

void check_freshness(const project::Node& node, NodeAnalysis& analysed) {
  if (!node.freshness_column || analysed.state != NodeState::Bound) return;
  const auto& [name, span] = *node.freshness_column;
  const Column* column = find_column(analysed.columns, name);
  if (column == nullptr) {
    analysed.diagnostics.push_back(unknown_column(name, node.name.str(), span, column_names(analysed.columns)));
  } else if (column->type.id != TypeId::Date && !is_timestamp(column->type.id)) {
    analysed.diagnostics.push_back(error(kFreshnessColumn,
                                         fmt::format("`{}` of {} is {}, so it cannot tell the table's age", name,
                                                     node.name.str(), to_string(column->type)),
                                         span, "name a date or a timestamp, or leave out `column=`"));
  }
}

}  // namespace hw::analysis
