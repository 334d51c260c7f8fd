#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/hash.hpp"
#include "base/source.hpp"

namespace hw {

namespace fs = std::filesystem;

/// Each of these throws a Failure that names the file and the cause.
std::string read_file(const fs::path& path);
Hash hash_file(const fs::path& path);
/// Creates the folder if need be. A reader sees the old content or the new, never a part.
void write_file(const fs::path& path, std::string_view content);

/// Reads `root / relative`, for `decode_source`. Refuses a file over 64 MB.
std::string read_source_bytes(const fs::path& root, const fs::path& relative);

/// A fresh folder inside `parent`, removed with its content on destruction.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const fs::path& parent = fs::temp_directory_path());
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace hw
