#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include "base/hash.hpp"

namespace hw {

/// A file that only saves time. It is sealed with its key, its content and this build of the program, so that its
/// format needs no version and damage shows.
struct CacheFile {
  std::filesystem::path path;
  Hash key;

  /// False, without a call, where the file is absent or its seal does not hold.
  bool load(const std::function<void(std::istream&)>& read) const;
  /// A project that cannot be written to is only slower, so this never fails.
  void save(const std::function<void(std::ostream&)>& write) const noexcept;
};

}  // namespace hw
