#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"

namespace hw::project {

extern const Code kScriptBytes;

/// Gives a project's files, and knows nothing of what they mean. Paths are relative to the project's folder.
class FileProvider {
 public:
  FileProvider() = default;
  FileProvider(const FileProvider&) = delete;
  FileProvider& operator=(const FileProvider&) = delete;
  virtual ~FileProvider() = default;

  /// An absolute folder that holds the project's data, since DuckDB opens seeds and other data files itself.
  [[nodiscard]] virtual const std::filesystem::path& root() const = 0;
  /// The files at any depth under `folder` with one of `extensions` (".sql"), sorted.
  [[nodiscard]] virtual std::vector<std::string> find(const std::string& folder,
                                                      const std::vector<std::string>& extensions,
                                                      Diagnostics& diagnostics) const = 0;
  [[nodiscard]] virtual bool has(const std::string& path) const = 0;
  /// Throws a Failure that names the file and the cause.
  [[nodiscard]] virtual SourcePtr read(const std::string& path) const = 0;
  /// The files that differ from those under `root`, for a helper that reads from there.
  [[nodiscard]] virtual std::map<std::string, SourcePtr> unsaved() const { return {}; }
};

class DiskFiles : public FileProvider {
 public:
  explicit DiskFiles(const std::filesystem::path& root);

  [[nodiscard]] const std::filesystem::path& root() const override { return root_; }
  [[nodiscard]] std::vector<std::string> find(const std::string& folder, const std::vector<std::string>& extensions,
                                              Diagnostics& diagnostics) const override;
  [[nodiscard]] bool has(const std::string& path) const override;
  [[nodiscard]] SourcePtr read(const std::string& path) const override;

 private:
  std::filesystem::path root_;
};

/// An editor's unsaved buffers, in front of the files that are saved. A buffer may be of a file that does not exist.
class BufferedFiles : public FileProvider {
 public:
  explicit BufferedFiles(std::shared_ptr<const FileProvider> saved) : saved_(std::move(saved)) {}

  void put(const std::string& path, std::string text) { buffers_[path] = make_source(path, std::move(text)); }
  void discard(const std::string& path) { buffers_.erase(path); }

  [[nodiscard]] const std::filesystem::path& root() const override { return saved_->root(); }
  [[nodiscard]] std::vector<std::string> find(const std::string& folder, const std::vector<std::string>& extensions,
                                              Diagnostics& diagnostics) const override;
  [[nodiscard]] bool has(const std::string& path) const override;
  [[nodiscard]] SourcePtr read(const std::string& path) const override;
  [[nodiscard]] std::map<std::string, SourcePtr> unsaved() const override {
    std::map<std::string, SourcePtr> all = buffers_;
    all.merge(saved_->unsaved());
    return all;
  }

 private:
  std::shared_ptr<const FileProvider> saved_;
  std::map<std::string, SourcePtr> buffers_;
};

}  // namespace hw::project
