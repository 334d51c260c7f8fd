#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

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
    if (const auto bytes = load()) {
      std::istringstream stream(*bytes);
      cereal::BinaryInputArchive archive(stream);
      archive(value);
      return value;
    }
    value = compute();
    std::ostringstream stream;
    cereal::BinaryOutputArchive archive(stream);
    archive(value);
    save(stream.str());
    return value;
  }

 private:
  [[nodiscard]] std::optional<std::string> load() const;
  void save(const std::string& bytes) const;
  [[nodiscard]] std::string seal_of(std::string_view bytes) const;

  std::filesystem::path file_;  ///< empty where nothing is kept
  Hash key_;
};

}  // namespace hw::connect::files
