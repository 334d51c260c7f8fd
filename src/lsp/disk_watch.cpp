#include "lsp/disk_watch.hpp"

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "base/time.hpp"

namespace hw::lsp {

DiskWatch::DiskWatch(const std::filesystem::path& root, std::function<void()> on_change)
    : thread_([this, root, on_change = std::move(on_change)](const std::stop_token& stop) {
        constexpr double kRestPerWork = 20;
        std::condition_variable_any never;
        for (live::Stamps last; !stop.stop_requested();) {
          const Stopwatch looking;
          live::Stamps stamps;
          try {
            stamps = live::stamp_files(root);
          } catch (const std::filesystem::filesystem_error&) {
            stamps = last;  // a folder went while it was listed
          }
          const std::chrono::duration<double> rest(std::max(1.0, kRestPerWork * looking.seconds()));
          const bool has_changed = stamps != last;
          std::unique_lock lock(mutex_);
          if (has_changed) {
            changed_ = last = std::move(stamps);
            on_change();
          }
          never.wait_for(lock, stop, rest, [] { return false; });
        }
      }) {}

std::optional<live::Stamps> DiskWatch::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changed_, std::nullopt);
}

}  // namespace hw::lsp
