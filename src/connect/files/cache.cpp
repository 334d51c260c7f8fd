#include "connect/files/cache.hpp"

#include <nlohmann/json.hpp>

namespace hw::connect::files {
namespace {

/// Less than this is read again in no more time than finding it here takes.
constexpr std::uint64_t kWorthKeeping = 256U << 10U;

}  // namespace

CacheSlot::CacheSlot(const Input& input, const std::string& subject, const std::vector<Entry>& files) {
  const ReadRequest& request = input.request;
  Hasher hasher;
  std::uint64_t size = 0;
  for (const auto& file : files) {
    if (file.stamp.empty()) return;
    hasher.add(input.storage.locate(file.path)).add(file.stamp);
    size += file.size;
  }
  if (request.cache.empty() || (size < kWorthKeeping && !input.storage.is_remote())) return;
  hasher.add(request.options.dump()).add(duck::column_definitions(request.declared).text());
  const Hash name = Hasher().add(request.attempt.node).add(input.storage.root()).add(subject).finish();
  file_ = {request.cache / name.hex(), hasher.finish()};
}

}  // namespace hw::connect::files
