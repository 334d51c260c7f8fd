#include "live/drafts.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "report/output.hpp"

namespace hw::live {
namespace {

const Code kDraftLimit{"HW0922", "a draft could not be checked within its limits",
                       "A draft is bound and never run, but binding computes the arguments of table functions and of "
                       "LIMIT. It gets 1 GB of memory and the time that `--draft-timeout` sets. The saved project is "
                       "not affected, and `headwater check` has no such limit."};

using Outcome = Child::Reading::Kind;

}  // namespace

DraftChecker::DraftChecker(ProcessSpec worker, Duration time_limit)
    : spec_(std::move(worker)), time_limit_(time_limit) {}

void DraftChecker::give_up(Outcome outcome) {
  std::string cause =
      outcome == Outcome::TimedOut ? "it took longer than " + format_duration(time_limit_) : "its answer is too large";
  if (const auto result = outcome == Outcome::Closed ? worker_->wait(time_limit_) : std::nullopt) {
    cause = result->status == kOutOfMemoryStatus
                ? fmt::format("it needed more than {} MB of memory", kDraftMegabytes)
                : fmt::format("the process that binds it {}\n{}", describe_status(result->status), result->err);
  }
  worker_.reset();
  throw Failure(kDraftLimit, fmt::format("the draft was not checked: {}", trim(cause)));
}

std::string DraftChecker::check(const std::string& revision, const std::string& model, const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  if (!worker_ || revision != revision_) {
    worker_.emplace(spec_);
    revision_.clear();
    // It first analyses the saved project, which is not the draft's time.
    if (const auto ready = worker_->read_line(); ready.kind != Outcome::Line) give_up(ready.kind);
  }
  worker_->send_line(report::Json{{"model", model}, {"sql", sql}}.dump());
  // Where the wait is interrupted, this worker's next line would answer the wrong draft.
  revision_.clear();
  auto answer = worker_->read_line(time_limit_);
  if (answer.kind != Outcome::Line) give_up(answer.kind);
  revision_ = revision;
  return std::move(answer.text);
}

}  // namespace hw::live
