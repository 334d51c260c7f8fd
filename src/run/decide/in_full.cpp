#include "run/decide/in_full.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lake/difference.hpp"

namespace hw::run {

std::optional<std::string> why_in_full(const Context& context, NodeId id, const Assessment& assessment) {
  const project::Node& node = context.node(id);
  const lake::StoredTable* stored = context.journal.state().find(node.name);
  if (!std::holds_alternative<project::SqlModel>(node.body) || node.engine) return "its rows come from outside DuckDB";
  if (stored == nullptr) return "it has not been built under this name";
  if (context.options.full_refresh[id] || context.options.force) return "a full build was asked for";
  if (!stored->last || stored->changed_outside) return "it was changed outside Headwater";
  const lake::WriteRecord& last = *stored->last;
  if (last.operation != "replace" && last.operation != "update")
    return fmt::format("its last write was of the kind `{}`", last.operation);
  if (assessment.doubt) return assessment.doubt;
  if (!context.analysed(id).binding->files.empty()) return "it reads a file";
  if (last.fingerprint.logic != assessment.fingerprint.logic) return "its logic changed";
  if (last.fingerprint.options != assessment.fingerprint.options) return "its columns or options changed";
  if (!lake::can_edit(*stored, context.analysed(id).table_columns)) return "its rows cannot be compared";
  const auto is_elsewhere = [&](const lake::InputRecord& input) {
    return input.lake != context.project.settings.target.name;
  };
  if (context.deferral != nullptr || std::ranges::any_of(last.inputs, is_elsewhere))
    return "it reads, or read, another target";
  if (context.options.atomic && context.journal.state().last_sequence > context.first_sequence) {
    return "an atomic run commits nothing until its end, and only committed changes can be followed";
  }
  return std::nullopt;
}

}  // namespace hw::run
