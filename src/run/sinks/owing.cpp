#include <algorithm>

#include "base/text.hpp"
#include "lake/files/folder.hpp"
#include "run/sinks/delivery.hpp"

namespace hw::run {
namespace {

using project::SinkMode;

/// Whether the sink will hold what `earlier` sent, in the form that it now asks for.
bool goes_on_from(const project::SinkSpec& sink, const lake::Delivery& earlier) {
  return sink.mode == earlier.mode &&
         (sink.mode != SinkMode::Merge ||
          (std::ranges::equal(sink.key, earlier.key_columns, iequals) && !earlier.is_overwritten));
}

bool is_behind(const project::SinkSpec& sink, const lake::Delivery& latest, const lake::WriteRecord& write) {
  // An append cannot take rows back, so it waits for the next write.
  const bool in_step =
      latest.write_sequence == write.sequence || (sink.mode == SinkMode::Append && write.operation == "rollback" &&
                                                  write.restored_sequence <= latest.write_sequence);
  return !in_step || !goes_on_from(sink, latest);
}

/// Says what the destination holds once `latest` has arrived.
void follow(lake::Lake& lake, const lake::Delivery& latest, const lake::WriteRecord* before, lake::Delivery& next) {
  std::optional<lake::TableVersion> sent;
  if (latest.snapshot != 0) {
    sent = {latest.table, latest.snapshot};
  } else if (before != nullptr && before->sequence == latest.write_sequence) {
    sent = {before->name, lake.base_snapshot()};
  } else {
    sent = lake::sent_version(lake, latest);
  }
  if (sent) next.bases.push_back(*sent);
  const bool restored = before != nullptr && next.mode == SinkMode::Append && before->operation == "rollback" &&
                        before->restored_sequence <= latest.write_sequence;
  if (before != nullptr && (!sent || restored)) next.bases.push_back({before->name, lake.base_snapshot()});
  next.has_gap = !sent;
  next.whole = next.whole || next.has_gap;
}

}  // namespace

void owe_deliveries(lake::Lake& lake, const project::Node& node, const lake::WriteRecord& write,
                    const lake::WriteRecord* before) {
  const bool is_new_write = before == nullptr || before->sequence != write.sequence;
  const bool refreshed = is_new_write && write.operation == "replace" && project::keeps_rows(node.write.strategy.value);
  for (const auto& sink : node.sinks) {
    const std::string id = lake::sink_id(sink.connection, sink.entity);
    const auto latest = lake::latest_delivery(lake, id);
    if (latest && !is_behind(sink, *latest, write)) continue;
    const bool is_same_commit = latest && latest->commit_id == lake.commit_id();
    lake::Delivery next{
        .key = is_same_commit ? latest->key
                              : lake::new_delivery_key(lake.id(), id, latest ? latest->key : "", lake::system_time()),
        .table = write.name,
        .connection = sink.connection,
        .entity = sink.entity,
        .mode = sink.mode,
        .key_columns = sink.key,
        .whole = refreshed || (latest && !goes_on_from(sink, *latest)),
        .write_sequence = write.sequence,
        .run_id = write.run_id};
    if (is_same_commit) {
      next.bases = latest->bases;
      next.whole = next.whole || latest->whole;
      next.has_gap = latest->has_gap;
    } else if (latest && sink.mode != SinkMode::Replace) {
      follow(lake, *latest, before, next);
    }
    lake::record_owed(lake, next);
  }
}

bool has_new_sinks(const project::Node& node, const lake::Deliveries& deliveries, const lake::WriteRecord& last) {
  return std::ranges::any_of(node.sinks, [&](const project::SinkSpec& sink) {
    const auto latest = deliveries.latest.find(lake::sink_id(sink.connection, sink.entity));
    return latest == deliveries.latest.end() || is_behind(sink, latest->second, last);
  });
}

std::optional<project::NodeId> sink_owner(const project::Project& project, const lake::Delivery& delivery) {
  const std::string id = delivery.sink();
  for (project::NodeId node = 0; node < project.nodes.size(); ++node) {
    for (const auto& sink : project.nodes[node].sinks) {
      if (lake::sink_id(sink.connection, sink.entity) == id) return node;
    }
  }
  return std::nullopt;
}

}  // namespace hw::run
