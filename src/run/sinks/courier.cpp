#include "run/sinks/courier.hpp"

#include <algorithm>

#include "run/sinks/delivery.hpp"

namespace hw::run {

Courier::Courier(const Context& context, lake::Lake& lake, Jobs& jobs, Report report)
    : context_(context),
      lake_(lake),
      jobs_(jobs),
      report_(std::move(report)),
      has_sinks_(
          context.project.settings.target.sinks &&
          std::ranges::any_of(context.project.nodes, [](const project::Node& node) { return !node.sinks.empty(); })) {
  refresh();
}

void Courier::refresh() {
  if (has_sinks_ && lake_.has_bookkeeping()) deliveries_ = lake::read_deliveries(lake_);
}

bool Courier::is_behind(NodeId id) const {
  const project::Node& node = context_.node(id);
  const lake::StoredTable* stored = context_.journal.state().find(node.name);
  return has_sinks_ && !node.sinks.empty() && stored != nullptr && stored->last &&
         has_new_sinks(node, deliveries_, *stored->last);
}

bool Courier::is_sending(NodeId id) const { return sending_.contains(id); }

void Courier::release(NodeId id) {
  if (!has_sinks_ || context_.node(id).sinks.empty()) return;
  released_.insert(id);
  dispatch();
}

void Courier::dispatch() {
  for (const auto& delivery : deliveries_.owed) {
    const auto owner = sink_owner(context_.project, delivery);
    if (!owner || !released_.contains(*owner) || sent_keys_.contains(delivery.key)) continue;
    if (!closed_sinks_.insert(delivery.sink()).second) continue;
    sending_.insert(*owner);
    jobs_.deliver(*owner, delivery, [this, delivery, id = *owner](const JobResult<std::int64_t>& result) {
      sending_.erase(sending_.find(id));
      if (const auto* rows = std::get_if<std::int64_t>(&result.outcome)) {
        sent_keys_.insert(delivery.key);
        receipts_.emplace_back(delivery, *rows);
        closed_sinks_.erase(delivery.sink());
        dispatch();
      }
      report_(id, delivery, result);
    });
  }
}

void Courier::write_receipts() {
  for (const auto& [delivery, rows] : receipts_)
    lake::record_delivered(lake_, delivery, context_.journal.run_id(), rows);
}

}  // namespace hw::run
