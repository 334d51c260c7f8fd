#include "run/execute/log_groups.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "run/logs/slots.hpp"
#include "run/logs/task.hpp"

namespace hw::run {

bool LogGroups::takes(NodeId id) const {
  return context_.traits(id).follows_log && context_.options.selected[id] && !context_.options.deliver_only[id];
}

void LogGroups::start(NodeId id, std::size_t position) {
  const std::string& connection = std::get<project::Source>(context_.node(id).body).connection.value;
  Group& group = groups_[connection];
  if (group.is_done) return schedule_.finish(id);
  group.waiting.push_back(id);
  if (!group.sources.empty()) return;
  group.sources = log_sources(context_.project).at(connection);
  group.position = position;
  for (const NodeId source : group.sources) {
    board_[source].status = Status::Skipped;
    if (!context_.is_sound(source)) board_.fail(source, context_.analysed(source).diagnostics);
  }
  const auto is_sound = [&](NodeId source) { return context_.is_sound(source); };
  std::ranges::all_of(group.sources, is_sound) ? read(connection, group) : end(group);
}

void LogGroups::read(const std::string& connection, Group& group) {
  ++reading_;
  jobs_.read_log(plan_log_task(context_, connection, lake::read_log_positions(lake_)),
                 [this, &group](const auto& result) {
                   --reading_;
                   throw_if_interrupted();
                   if (group_.is_abandoned()) return;
                   for (const NodeId id : group.sources)
                     board_[id].seconds += result.seconds / static_cast<double>(group.sources.size());
                   if (const auto* problem = std::get_if<Diagnostic>(&result.outcome)) {
                     const auto named = std::ranges::find_if(group.sources, [&](NodeId id) {
                       const Span& own = context_.node(id).span;
                       return own.file == problem->span.file && own.offset == problem->span.offset;
                     });
                     board_.fail(named != group.sources.end() ? *named : group.sources.front(), {*problem});
                   } else {
                     write(group, std::get<std::shared_ptr<const LogBatch>>(result.outcome));
                   }
                   end(group);
                 });
}

void LogGroups::write(Group& group, const std::shared_ptr<const LogBatch>& batch) {
  std::vector<Step> steps;
  std::vector<Step> tests;
  for (const auto& [id, logged] : batch->tables) {
    Step& test = tests.emplace_back(Step{.node = id, .writes = false});
    if (std::holds_alternative<lake::Unchanged>(logged.rows)) continue;
    observer_(event::NodeStarted{context_.node(id).name, group.position});
    board_[id].status = Status::Built;
    board_[id].reasons = {logged.reason};
    steps.push_back({.node = id, .logged = {batch, &logged}});
    const lake::StoredTable* stored = context_.journal.state().find(context_.node(id).name);
    if (stored != nullptr && stored->last) test.rows_before = stored->last->rows_total;
  }
  // A test may read any of the tables.
  steps.insert(steps.end(), tests.begin(), tests.end());
  if (!group_.apply_together(steps)) return;
  group.written = batch;
  for (const auto& [id, logged] : batch->tables) {
    if (const auto* edit = std::get_if<lake::Edit>(&logged.rows))
      slices_[id] = std::make_shared<const Sliced>(ComputedSlice{.edit = *edit, .keep_alive = logged.keep_alive});
  }
}

void LogGroups::end(Group& group) {
  const auto failed = std::ranges::find(group.sources, Status::Failed, [&](NodeId id) { return board_[id].status; });
  for (const NodeId id : group.sources) {
    if (failed == group.sources.end() || board_[id].status == Status::Failed) continue;
    board_.block(id, *failed);
    board_[id].reasons[0] += ", and the tables of one log are written together";
  }
  group.is_done = true;
  for (const NodeId id : group.sources) group_.close(id);
  // At once, since a later failure would have the steps replayed one by one.
  group_.commit();
  for (const NodeId id : group.waiting) schedule_.finish(id);
}

void LogGroups::release() {
  for (const auto& [connection, group] : groups_) {
    if (!group.written) continue;
    for (const auto& problem : release_log(context_, lake_, connection, *group.written))
      observer_(event::Message{problem});
  }
}

}  // namespace hw::run
