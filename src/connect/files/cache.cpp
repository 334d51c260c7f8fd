#include "connect/files/cache.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/install.hpp"

namespace hw::connect::files {
namespace {

/// Less than this is read again in no more time than finding it here takes.
constexpr std::uint64_t kWorthKeeping = 256U << 10U;
constexpr std::size_t kSealSize = 32;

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
  // With the program's own time in the key, the format needs no version.
  hasher.add(static_cast<std::uint64_t>(fs::last_write_time(program_path()).time_since_epoch().count()));
  key_ = hasher.add(request.options.dump()).add(duck::column_definitions(request.declared).text()).finish();
  file_ = request.cache / Hasher().add(request.attempt.node).add(input.storage.root()).add(subject).finish().hex();
}

std::string CacheSlot::seal_of(std::string_view bytes) const { return Hasher().add(key_).add(bytes).finish().hex(); }

std::optional<std::string> CacheSlot::load() const {
  std::error_code absent;
  if (file_.empty() || !fs::is_regular_file(file_, absent)) return std::nullopt;
  const std::string content = read_file(file_);
  if (content.size() < kSealSize || !content.starts_with(seal_of(content.substr(kSealSize)))) return std::nullopt;
  return content.substr(kSealSize);
}

void CacheSlot::save(const std::string& bytes) const {
  try {
    if (!file_.empty()) write_file(file_, seal_of(bytes) + bytes);
  } catch (const Failure&) {
    return;  // a project that cannot be written to is only slower
  }
}

}  // namespace hw::connect::files
