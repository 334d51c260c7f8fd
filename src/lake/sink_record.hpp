#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"

/// Whether a lake knows what an append sink holds. It may not, once its catalog has gone back in time.
namespace hw::lake {

/// A key tells which lake and sink it is of, and when it was made: after `previous`, whatever the clock says.
std::string new_delivery_key(const std::string& lake_id, const std::string& sink, const std::string& previous,
                             Instant time);

/// What the lake has on record about one sink, as of a delivery that is about to be sent.
struct SinkRecord {
  std::set<std::string> keys;
  /// The last one before it that changed the sink, or that the user decided on. Empty for none.
  std::string last_settled;
  bool is_confirmed = false;
  std::optional<Instant> rewound_at;
};

/// Why sending the delivery with `key` may repeat rows. Nothing where it cannot. `arrived` are the keys that the sink
/// has, if it can tell.
std::optional<std::string> reason_to_doubt(const std::string& key, const SinkRecord& record,
                                           const std::optional<std::vector<std::string>>& arrived);

}  // namespace hw::lake
