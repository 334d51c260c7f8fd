#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "analysis/analysis.hpp"
#include "duck/references.hpp"

namespace hw::analysis {

/// What is known of one script, or one seed.
struct CacheEntry {
  /// `Script::names`, and the `Compiler::meaning_of` them that all else here holds for.
  std::vector<std::string> names;
  Hash meaning;
  Hash tokens;  ///< its `token_hash`
  std::vector<duck::TableReference> references;
  bool dynamic_pivot = false;
  /// Of the columns of the relations that `binding` was made against.
  Hash inputs;
  std::shared_ptr<const Binding> binding;
  /// It came from the cache's main file, and has not been bound since.
  bool is_saved = false;
};

/// Entries by a hash of a script's text, or of a seed's content.
class BindingCache {
 public:
  /// Empty where the file is absent, damaged, or written by another build of the program.
  static BindingCache load(const std::filesystem::path& file);
  /// A few changed entries go into a second file. Bindings that read files are left out.
  void save(const std::filesystem::path& file) const;

  [[nodiscard]] const CacheEntry* find(const Hash& key) const;
  void put(const Hash& key, CacheEntry entry) { entries_[key] = std::move(entry); }

 private:
  std::map<Hash, CacheEntry> entries_;
};

}  // namespace hw::analysis
