#include "lake/sink_record.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "connect/connector.hpp"

namespace hw::lake {
namespace {

constexpr std::size_t kOriginDigits = 8;
constexpr std::size_t kTimeDigits = 12;

/// In milliseconds. The keys of the first release have none, and are before all others.
std::uint64_t time_of_key(const std::string& key) {
  return connect::is_traceable_key(key) ? std::stoull(key.substr(kOriginDigits, kTimeDigits), nullptr, 16) : 0;
}

std::uint64_t milliseconds_of(Instant time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

}  // namespace

std::string new_delivery_key(const std::string& lake_id, const std::string& sink, const std::string& previous,
                             Instant time) {
  return fmt::format("{}{:012x}{}", Hasher().add(lake_id).add(sink).finish().hex().substr(0, kOriginDigits),
                     std::max(milliseconds_of(time), time_of_key(previous) + 1),
                     random_id().substr(0, connect::kTraceableKeyDigits - kOriginDigits - kTimeDigits));
}

std::optional<std::string> reason_to_doubt(const std::string& key, const SinkRecord& record,
                                           const std::optional<std::vector<std::string>>& arrived) {
  const auto has_arrived = [&](const std::string& one) { return arrived && std::ranges::count(*arrived, one) > 0; };
  if (record.is_confirmed || has_arrived(key)) return std::nullopt;
  const std::uint64_t settled = time_of_key(record.last_settled);
  const auto is_forgotten = [&](const std::string& other) {
    return other.starts_with(key.substr(0, kOriginDigits)) && time_of_key(other) > settled &&
           !record.keys.contains(other);
  };
  if (const auto forgotten = arrived ? std::ranges::count_if(*arrived, is_forgotten) : 0; forgotten > 0) {
    return fmt::format("it has had {} that the catalog has no record of, as after an older catalog is restored",
                       count_of(forgotten, "append"));
  }
  if (!record.rewound_at || milliseconds_of(*record.rewound_at) <= settled) return std::nullopt;
  // A sink that has lost the last known delivery, as when a reader moves files away, may have lost later ones too.
  if (arrived && (record.last_settled.empty() || has_arrived(record.last_settled))) return std::nullopt;
  return fmt::format("the lake was put back to an earlier state on {}, and the sink cannot tell what it has had since",
                     format_instant(*record.rewound_at).substr(0, 10));
}

}  // namespace hw::lake
