#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/cache_file.hpp"
#include "connect/files/reader.hpp"

namespace hw::connect::files {

/// Where to keep what was found out by reading some files whole, for as long as they and the options are the same.
class CacheSlot {
 public:
  /// `subject` tells the slot from the source's others. A later version of the same subject replaces this one.
  CacheSlot(const Input& input, const std::string& subject, const std::vector<Entry>& files);

  template <class T, class Compute>
  T get(Compute compute) const {
    T value;
    if (file_ && file_->load([&](std::istream& stream) { cereal::BinaryInputArchive{stream}(value); })) return value;
    value = compute();
    if (file_) file_->save([&](std::ostream& stream) { cereal::BinaryOutputArchive{stream}(value); });
    return value;
  }

 private:
  std::optional<CacheFile> file_;
};

}  // namespace hw::connect::files
