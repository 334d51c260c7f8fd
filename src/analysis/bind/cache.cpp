#include "analysis/bind/cache.hpp"

#include <algorithm>
#include <cereal/archives/binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include "base/cache_file.hpp"

namespace hw::analysis {
namespace {

/// The whole cache is written again once more than one entry in this many has changed.
constexpr std::size_t kEntriesPerChange = 16;

/// Each entry says what it holds for, so any two files that this build wrote can be read together.
std::filesystem::path changes_beside(const std::filesystem::path& file) { return file.string() + ".changes"; }

template <class Archive, class Entry>
void transfer(Archive& archive, Entry& entry) {
  archive(entry.names, entry.meaning, entry.tokens, entry.references, entry.dynamic_pivot, entry.inputs);
}

}  // namespace

BindingCache BindingCache::load(const std::filesystem::path& file) {
  BindingCache cache;
  for (const auto& path : {file, changes_beside(file)}) {
    CacheFile{path}.load([&](std::istream& stream) {
      cereal::BinaryInputArchive archive(stream);
      std::size_t count = 0;
      for (archive(count); count > 0; --count) {
        Hash key;
        CacheEntry entry{.is_saved = path == file};
        bool bound = false;
        archive(key, bound);
        transfer(archive, entry);
        if (bound) {
          auto binding = std::make_shared<Binding>();
          archive(*binding);
          entry.binding = std::move(binding);
        }
        cache.put(key, std::move(entry));
      }
    });
  }
  return cache;
}

void BindingCache::save(const std::filesystem::path& file) const {
  const std::size_t changed = std::ranges::count_if(entries_, [](const auto& one) { return !one.second.is_saved; });
  const bool is_whole = changed * kEntriesPerChange > entries_.size();
  CacheFile{is_whole ? file : changes_beside(file)}.save([&](std::ostream& stream) {
    cereal::BinaryOutputArchive archive(stream);
    archive(is_whole ? entries_.size() : changed);
    for (const auto& [key, entry] : entries_) {
      if (entry.is_saved && !is_whole) continue;
      const bool bound = entry.binding && entry.binding->files.empty();
      archive(key, bound);
      transfer(archive, entry);
      if (bound) archive(*entry.binding);
    }
  });
  if (std::error_code ignored; is_whole) std::filesystem::remove(changes_beside(file), ignored);
}

const CacheEntry* BindingCache::find(const Hash& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

}  // namespace hw::analysis
