#include "project/files.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "project/discovery.hpp"

namespace hw::project {

DiskFiles::DiskFiles(const fs::path& root) : root_((fs::absolute(root) / "").lexically_normal().parent_path()) {}

std::vector<std::string> DiskFiles::find(const std::string& folder, const std::vector<std::string>& extensions,
                                         Diagnostics& diagnostics) const {
  return find_files(root_, folder, extensions, diagnostics);
}

bool DiskFiles::has(const std::string& path) const {
  std::error_code ignored;
  return fs::exists(root_ / path, ignored);
}

SourcePtr DiskFiles::read(const std::string& path) const { return read_source(root_, path); }

std::vector<std::string> BufferedFiles::find(const std::string& folder, const std::vector<std::string>& extensions,
                                             Diagnostics& diagnostics) const {
  auto paths = saved_->find(folder, extensions, diagnostics);
  for (const auto& buffer : buffers_) {
    const std::string& path = buffer.first;
    const auto at = std::ranges::lower_bound(paths, path);
    if (path.starts_with(folder + "/") && is_listed(path, extensions) && (at == paths.end() || *at != path)) {
      paths.insert(at, path);
    }
  }
  return paths;
}

bool BufferedFiles::has(const std::string& path) const { return buffers_.contains(path) || saved_->has(path); }

SourcePtr BufferedFiles::read(const std::string& path) const {
  const auto buffer = buffers_.find(path);
  return buffer != buffers_.end() ? buffer->second : saved_->read(path);
}

}  // namespace hw::project
