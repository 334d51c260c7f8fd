#include "run/write/admission.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "lake/erasures.hpp"

namespace hw::run {
namespace {

using duck::Sql;
using duck::sql;

/// A DATE or a TIMESTAMP is wall time in the project's zone. A row with no time is never too old.
Sql is_too_old(const Context& context, const project::Retention& keep, const Column& column) {
  Sql cutoff = sql("CAST({} AS TIMESTAMPTZ)", duck::Literal{format_instant(context.time - keep.age)});
  if (column.type.id != TypeId::TimestampTz)
    cutoff = sql("timezone({}, {})", duck::Literal{context.project.settings.timezone}, cutoff);
  return sql("{} < {}", duck::Identifier{column.name}, cutoff);
}

/// The node's own, each with its column under the name that the node now gives it.
std::vector<lake::Erasure> erasures_of(const Context& context, NodeId id) {
  const project::Node& node = context.node(id);
  const lake::StoredTable* stored = context.journal.state().find(node.name);
  std::vector<lake::Erasure> own;
  for (const auto& erasure : context.journal.state().erasures) {
    if (erasure.table != node.name &&
        (stored == nullptr || !stored->last || stored->last->table_id != erasure.table_id))
      continue;
    own.push_back(erasure);
    for (const auto& renamed : node.write.renamed_columns) {
      if (iequals(renamed.from, own.back().column.name)) own.back().column.name = renamed.to;
    }
  }
  return own;
}

/// Each is true of a row to leave out.
std::vector<Sql> exclusions(const Context& context, NodeId id) {
  const auto provided = [&](const std::string& name) -> const Column* {
    const auto& all = context.analysed(id).assignments;
    const auto found = std::ranges::find_if(all, [&](const Assignment& one) { return iequals(one.to.name, name); });
    return found != all.end() ? &found->to : nullptr;
  };
  std::vector<Sql> conditions;
  if (const auto& keep = context.node(id).write.keep) {
    if (const Column* column = provided(keep->value.column))
      conditions.push_back(sql("coalesce({}, false)", is_too_old(context, keep->value, *column)));
  }
  for (const auto& erasure : erasures_of(context, id)) {
    if (const Column* column = provided(erasure.column.name)) conditions.push_back(lake::is_erased(erasure, *column));
  }
  return conditions;
}

}  // namespace

bool is_restricted(const Context& context, NodeId id) { return !exclusions(context, id).empty(); }

std::vector<std::string> restrictions(const Context& context, NodeId id) {
  std::vector<std::string> reasons;
  if (const auto& keep = context.node(id).write.keep)
    reasons.push_back(format_duration(keep->value.age) + " " + lower(keep->value.column));
  for (const auto& erasure : erasures_of(context, id))
    reasons.insert(reasons.end(), erasure.digests.begin(), erasure.digests.end());
  return reasons;
}

Sql admitted(const Context& context, NodeId id, const Sql& rows) {
  const auto conditions = exclusions(context, id);
  return conditions.empty() ? rows : sql("SELECT * FROM ({}\n) WHERE NOT ({})", rows, duck::join(conditions, " OR "));
}

void rename_erasures(const Context& context, lake::Lake& lake, NodeId id) {
  const lake::StoredTable* stored = context.journal.state().find(context.node(id).name);
  if (stored == nullptr || context.node(id).write.renamed_columns.empty()) return;
  for (const auto& erasure : erasures_of(context, id)) {
    if (find_column(stored->columns, erasure.column.name) == nullptr)
      lake::record_erasure(lake, erasure, context.journal.run_id());
  }
}

UnusedFiles::~UnusedFiles() {
  std::error_code left_for_vacuum;
  for (const auto& file : files_) {
    if (fs::remove(file, left_for_vacuum)) fs::remove(fs::path(file).parent_path(), left_for_vacuum);
  }
}

void expire_old_rows(Context& context, lake::Lake& lake) {
  for (const NodeId id : context.analysis->order) {
    const project::Node& node = context.node(id);
    if (!node.write.keep || !context.options.selected[id] || context.options.deliver_only[id]) continue;
    const lake::StoredTable* stored = context.journal.state().find(node.name);
    const bool starts_afresh = project::keeps_rows(context.strategy(id)) && context.continued(id) == nullptr;
    if (stored == nullptr || stored->is_view || !stored->last || starts_afresh) continue;
    const Column* column = find_column(stored->columns, node.write.keep->value.column);
    if (column == nullptr || (column->type.id != TypeId::Date && !is_timestamp(column->type.id))) continue;
    context.journal.begin();
    const std::int64_t rows = lake.connection().integer(
        sql("DELETE FROM {} WHERE {}", lake.table(node.name), is_too_old(context, node.write.keep->value, *column)));
    if (rows == 0) continue;
    lake::WriteRecord write = context.journal.draft(node.name, "expire", context.time);
    write.versions = {random_id()};
    write.rows_written = 0;
    if (write.rows_total) *write.rows_total -= rows;
    context.journal.add(write);
  }
  context.journal.commit("Remove the rows that are older than @keep");
}

}  // namespace hw::run
