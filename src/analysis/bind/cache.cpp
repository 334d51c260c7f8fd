#include "analysis/bind/cache.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "base/files.hpp"
#include "base/install.hpp"

namespace hw::analysis {
namespace {

constexpr std::size_t kSealSize = 32;

/// Ties the payload to this build of the program, so that the format needs no version and damage shows.
std::string seal_of(std::string_view payload) {
  const auto program = program_path();
  return Hasher()
      .add(program_version())
      .add(fs::file_size(program))
      .add(static_cast<std::uint64_t>(fs::last_write_time(program).time_since_epoch().count()))
      .add(hash_of(payload))
      .finish()
      .hex();
}

}  // namespace

BindingCache BindingCache::load(const fs::path& file) {
  try {
    std::string bytes = read_file(file);
    if (bytes.size() < kSealSize) return {};
    const std::size_t size = bytes.size() - kSealSize;
    if (bytes.substr(size) != seal_of({bytes.data(), size})) return {};
    std::istringstream stream(std::move(bytes));
    cereal::BinaryInputArchive archive(stream);
    BindingCache cache;
    std::size_t count = 0;
    for (archive(count); count > 0; --count) {
      Hash key;
      CacheEntry entry;
      bool bound = false;
      archive(key, entry.names, entry.meaning, entry.tokens, entry.references, entry.dynamic_pivot, entry.inputs,
              bound);
      if (bound) {
        auto binding = std::make_shared<Binding>();
        archive(*binding);
        entry.binding = std::move(binding);
      }
      cache.put(key, std::move(entry));
    }
    return cache;
  } catch (const std::exception&) {
    return {};
  }
}

void BindingCache::save(const fs::path& file) const noexcept {
  try {
    std::ostringstream stream;
    cereal::BinaryOutputArchive archive(stream);
    archive(entries_.size());
    for (const auto& [key, entry] : entries_) {
      const bool bound = entry.binding && entry.binding->files.empty();
      archive(key, entry.names, entry.meaning, entry.tokens, entry.references, entry.dynamic_pivot, entry.inputs,
              bound);
      if (bound) archive(*entry.binding);
    }
    std::string bytes = std::move(stream).str();
    bytes += seal_of(bytes);
    write_file(file, bytes);
  } catch (const std::exception&) {
    return;
  }
}

const CacheEntry* BindingCache::find(const Hash& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

}  // namespace hw::analysis
