#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"
#include "lake/files/names.hpp"

namespace hw::lake {

bool is_url(std::string_view location);

/// The machine's own time, which files and snapshots are stamped with. HEADWATER_NOW does not change it.
Instant system_time();

/// A lake's data folder, on this machine or on S3. A `path` is relative to it, and a `location` is a full path or URL.
class DataFolder {
 public:
  /// `root` ends with a slash. `database` must be able to reach it.
  DataFolder(const duck::Database& database, std::string root) : duck_(database), root_(std::move(root)) {}

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] bool is_remote() const { return is_url(root_); }

  /// Every file at any depth. Links to folders are not followed.
  std::vector<FoundFile> list();
  /// Nothing where there is no such file.
  std::optional<std::int64_t> size_of(const std::string& location);
  std::optional<std::string> read(const std::string& path);
  /// A reader sees the old text or the new.
  void write(const std::string& path, const std::string& text);
  /// Copies a file into the folder, and flushes it. One of the two must be on this machine.
  void copy_in(const std::string& location, const std::string& path);
  /// Flushes a file, and each folder from its own up to the one that holds this one.
  void flush(const std::string& path) const;

 private:
  std::optional<duck::Row> ask_about(const std::string& url, duck::Pattern what);

  duck::Connection duck_;
  std::string root_;
};

/// Waits until a file or a folder is on the disk. Throws a Failure that names it.
void flush_path(const std::filesystem::path& path);

}  // namespace hw::lake
