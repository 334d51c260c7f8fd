#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/child.hpp"
#include "base/time.hpp"
#include "project/project.hpp"

namespace hw::live {

/// Binding evaluates the arguments of table functions, which DuckDB can neither interrupt nor hold to its memory
/// limit. So drafts are bound in a process of their own, which keeps the saved project's analysis between them.
class DraftChecker {
 public:
  /// `worker` starts this program so that it calls `bind_drafts`.
  DraftChecker(ProcessSpec worker, Duration time_limit);

  /// The draft's JSON. A new `revision` of the project starts a new worker. Throws a Failure past a limit.
  std::string check(const std::string& revision, const std::string& model, const std::string& sql);

 private:
  [[noreturn]] void give_up(Child::Reading::Kind outcome);

  ProcessSpec spec_;
  Duration time_limit_;
  std::mutex mutex_;
  std::optional<Child> worker_;
  std::string revision_;
};

/// The worker's side: answers each line of standard input with a line of JSON, until the input ends.
void bind_drafts(project::Project project);

/// What the worker may take for one draft, beyond what it held before; and how it exits past that.
constexpr std::size_t kDraftMegabytes = 1024;
constexpr int kOutOfMemoryStatus = 70;

}  // namespace hw::live
