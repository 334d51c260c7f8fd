#include "lake/files/flush.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "lake/files/folder.hpp"

namespace hw::lake {
namespace {

/// File systems round a folder's time down, some to two seconds.
constexpr Duration kCoarsestTick{2};

/// DuckLake has no list of a transaction's files, but each has its time in its name. Below a schema's folder is a
/// table's, and below that only those of partitions.
void find_new_files(const fs::path& folder, int depth, Instant began, std::vector<std::string>& files) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
  const bool has_no_folders = status.st_nlink == 2;
  if (has_no_folders && Instant(Duration(status.st_mtime)) < began - kCoarsestTick) return;
  std::error_code unreadable;  // then it is not one that was just written to
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string& path = entry.path().native();
    if (const auto written = time_in_name(path)) {
      if (*written >= std::chrono::floor<std::chrono::milliseconds>(began)) files.push_back(path);
    } else if (depth < 2 || path.find('=', folder.native().size()) != std::string::npos) {
      find_new_files(entry.path(), depth + 1, began, files);
    }
  }
}

/// Lets the disk take all of the files at once, so that the flushes that follow wait together.
void start_writing_out(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(file);
}

}  // namespace

std::vector<std::string> new_local_files(const std::string& data_path, Instant began) {
  std::vector<std::string> files;
  if (!is_url(data_path)) find_new_files(data_path, 0, began, files);
  return files;
}

Checksums flush_files(const std::string& data_path, const std::vector<std::string>& files) {
  if (is_url(data_path)) return {};
  std::set<fs::path> folders;
  for (const auto& file : files) {
    start_writing_out(file);
    fs::path folder = fs::path(file).parent_path();
    while (folder.native().size() + 1 >= data_path.size() && folders.insert(folder).second)
      folder = folder.parent_path();
  }
  std::vector<std::string> hashes(files.size());
  parallel_for(files.size(), [&](std::size_t i, std::size_t /*worker*/) {
    hashes[i] = hash_file(files[i]).hex();
    flush_path(files[i]);
  });
  for (const auto& folder : folders) flush_path(folder);
  Checksums checksums;
  for (std::size_t i = 0; i < files.size(); ++i) checksums[file_key(files[i])] = hashes[i];
  return checksums;
}

}  // namespace hw::lake
