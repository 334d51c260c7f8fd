#include "run/write/row_count.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/writes/evolution.hpp"
#include "base/text.hpp"

namespace hw::run {
namespace {

const Code kEmptied{"HW1506", "a table has become empty",
                    "An export that failed often arrives as an empty file. It then empties each table that is built "
                    "from it, closes every current row of an scd2 table with `deletes=close`, and empties replace and "
                    "merge sinks. `@test row_count` holds such a write back, and `@test row_count min=0` allows it."};

}  // namespace

std::optional<std::int64_t> count_rows(const Context& context, lake::Lake& lake, NodeId id) {
  const lake::StoredTable* stored = analysis::stored_table(context.journal.state(), context.node(id));
  if (stored == nullptr || stored->is_view) return std::nullopt;
  const bool has_history = stored->last && project::recorded_traits(stored->last->strategy).keeps_history;
  if (!has_history && stored->last && stored->last->rows_total && !stored->changed_outside)
    return stored->last->rows_total;
  return lake.connection().integer(duck::sql("SELECT count(*) FROM {} WHERE {}", lake.table(stored->name),
                                             has_history ? duck::sql("is_current") : duck::sql("true")));
}

std::optional<std::string> outside_bounds(const project::test::RowCount& bounds, std::int64_t rows,
                                          std::optional<std::int64_t> before) {
  if (bounds.min && rows < *bounds.min)
    return fmt::format("found {}, and wants at least {}", count_of(rows, "row"), *bounds.min);
  if (bounds.max && rows > *bounds.max)
    return fmt::format("found {}, and wants at most {}", count_of(rows, "row"), *bounds.max);
  if (!bounds.drop || !before ||
      static_cast<double>(*before - rows) * 100 <= *bounds.drop * static_cast<double>(*before)) {
    return std::nullopt;
  }
  return fmt::format("found that the table fell from {} to {}, which is more than {}%", count_of(*before, "row"), rows,
                     *bounds.drop);
}

std::optional<Diagnostic> warn_if_emptied(const Context& context, lake::Lake& lake, NodeId id,
                                          std::optional<std::int64_t> before) {
  const project::Node& node = context.node(id);
  const auto counts_rows = [](const project::TestSpec& test) {
    return std::holds_alternative<project::test::RowCount>(test.kind);
  };
  if (before == 0 || std::ranges::any_of(node.tests, counts_rows)) return std::nullopt;
  const bool has_history = context.traits(id).keeps_history;
  std::vector<std::string> sinks;
  for (const auto& sink : node.sinks) {
    // A new table has lost nothing, but it still replaces what its destination held.
    const bool empties = sink.mode == project::SinkMode::Replace || (before && sink.mode == project::SinkMode::Merge);
    if (empties && !has_history && context.project.settings.target.sinks) {
      sinks.push_back(fmt::format("that empties the sink {} {} too", sink.connection, sink.entity));
    }
  }
  if ((!before && sinks.empty()) || count_rows(context, lake, id) != 0) return std::nullopt;
  const std::string loss =
      before ? fmt::format("had {}, and now has none", count_of(*before, has_history ? "current row" : "row"))
             : "has no rows";
  return Diagnostic{&kEmptied,
                    Severity::Warning,
                    node.name.str() + " " + loss,
                    node.span,
                    "the test `row_count` holds such a write back, and `row_count min=0` allows it",
                    sinks};
}

}  // namespace hw::run
