#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "live/stamps.hpp"

namespace hw::lsp {

/// Looks at a project's files about once a second, since not every editor reports changes, and none all of them.
class DiskWatch {
 public:
  /// `on_change` is called from its thread.
  DiskWatch(const std::filesystem::path& root, std::function<void()> on_change);

  /// The files, where they have changed since the last call.
  std::optional<live::Stamps> take();

 private:
  std::mutex mutex_;
  std::optional<live::Stamps> changed_;
  std::jthread thread_;
};

}  // namespace hw::lsp
