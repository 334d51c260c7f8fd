#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lake/lake.hpp"

namespace hw::lake {

/// What one commit owes one sink.
struct Delivery {
  std::string key;  ///< the same on every attempt
  RelationName table;
  std::string connection;
  std::string entity;
  SnapshotId snapshot = 0;
  /// Every snapshot that sending it reads. `vacuum` keeps them.
  std::vector<SnapshotId> needs;
};

struct Deliveries {
  /// Oldest first. Those of one sink are sent in this order, and none after one that failed.
  std::vector<Delivery> owed;
};

/// Reads what is committed.
Deliveries read_deliveries(Lake& lake);

/// Records, in the open transaction, that a delivery arrived.
void record_delivered(Lake& lake, const Delivery& delivery, const std::string& run_id, std::int64_t rows);

}  // namespace hw::lake
