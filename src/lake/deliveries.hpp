#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lake/lake.hpp"
#include "lake/sink_record.hpp"

namespace hw::lake {

/// A table as of a snapshot, under the name that it had then.
struct TableVersion {
  RelationName table;
  SnapshotId snapshot = 0;
};

/// Identifies a destination, whichever model delivers to it.
std::string sink_id(const std::string& connection, const std::string& entity);

/// What one commit owes one sink.
struct Delivery {
  std::string key;  ///< the same on every attempt
  RelationName table;
  std::string connection;
  std::string entity;
  /// 0 where another program has expired it.
  SnapshotId snapshot = 0;
  /// Every snapshot that sending it reads. `vacuum` keeps them.
  std::vector<SnapshotId> needs;

  project::SinkMode mode = project::SinkMode::Replace;
  project::Names key_columns;
  /// The versions that the destination may hold, so that only the difference is sent. Empty for a new sink.
  std::vector<TableVersion> bases;
  /// A merge sends every row, and uses `bases` only for the keys that left.
  bool whole = false;
  /// The version that the sink was last sent has expired, and the table was written since.
  bool has_gap = false;
  /// A continuous model's job has written the sink since. Known only of a sink's newest delivery.
  bool is_overwritten = false;
  /// The keys of older deliveries that it makes needless.
  std::vector<std::string> supersedes;

  std::int64_t write_sequence = 0;
  std::string commit_id;
  std::string run_id;
  Instant owed_at;

  [[nodiscard]] std::string sink() const { return sink_id(connection, entity); }
};

struct Deliveries {
  /// Oldest first. Those of one sink are sent in this order, and none after one that failed.
  std::vector<Delivery> owed;
  /// The newest of each sink, owed or not, by `sink_id`. Its snapshots are not filled in.
  std::map<std::string, Delivery> latest;
};

/// Reads what is committed.
Deliveries read_deliveries(Lake& lake);

/// The newest delivery of one sink, counting those of the open transaction.
std::optional<Delivery> latest_delivery(Lake& lake, const std::string& sink);

/// The table as a delivery left it, in its own snapshot or a later one with the same rows. Nothing once all have
/// expired.
std::optional<TableVersion> sent_version(Lake& lake, const Delivery& delivery);

/// Reads what is committed, on any connection to the lake.
SinkRecord read_sink_record(const Lake& lake, duck::Connection& duck, const Delivery& delivery);

/// Records, in the open transaction, that the user wants a delivery sent whatever its sink may hold.
void record_confirmed(Lake& lake, const Delivery& delivery, const std::string& run_id);

/// Records, in the open transaction, that `delivery` is owed as of its commit. Of several with one key, the last
/// counts.
void record_owed(Lake& lake, const Delivery& delivery);

/// Records, in the open transaction, that a delivery arrived.
void record_delivered(Lake& lake, const Delivery& delivery, const std::string& run_id, std::int64_t rows);

/// Records, with no snapshot, that a job is about to write over what a delivery sent.
void record_overwritten(Lake& lake, const std::string& delivery_key);

/// Records, in the open transaction, that the user gave a delivery up.
void record_skipped(Lake& lake, const Delivery& delivery, const std::string& run_id);

}  // namespace hw::lake
