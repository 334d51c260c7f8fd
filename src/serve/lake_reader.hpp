#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "lake/lake.hpp"
#include "live/compiled.hpp"
#include "report/output.hpp"

namespace hw::serve {

/// Keeps a project's lake open for reading, with no transaction between calls. Safe to use from several threads.
class LakeReader {
 public:
  /// Changes with every commit. Never throws for a lake that cannot be read.
  std::string revision(const live::CompiledPtr& compiled);

  /// `lake` is null where there is none, as before the first run.
  report::Json read(const live::CompiledPtr& compiled, const std::function<report::Json(lake::Lake* lake)>& reader);

 private:
  void refresh(const live::CompiledPtr& compiled);
  [[nodiscard]] bool is_current(const project::Project& project);

  std::mutex mutex_;
  std::unique_ptr<lake::Lake> lake_;
  std::weak_ptr<const live::Compiled> opened_for_;
  std::string revision_;
  std::optional<Diagnostic> failure_;
  Stopwatch since_failure_;
};

}  // namespace hw::serve
