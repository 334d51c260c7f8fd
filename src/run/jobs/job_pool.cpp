#include "run/jobs/job_pool.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace hw::run {

JobPool::~JobPool() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
}

void JobPool::submit(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
  }
  changed_.notify_all();
  // Jobs mostly wait on other systems, so there are more threads than cores.
  if (threads_.size() < std::min(++outstanding_, std::max<std::size_t>(4, core_count())))
    threads_.emplace_back([this, cancellation = Cancellation::current()] {
      const CancellationScope scope(cancellation);
      work();
    });
}

bool JobPool::complete_one(double seconds) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return !finished_.empty(); }))
    return false;
  const Completion completion = std::move(finished_.front());
  finished_.pop_front();
  lock.unlock();
  --outstanding_;
  completion();
  return true;
}

void JobPool::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (closing_) return;
    const Job job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    Completion completion = job();
    lock.lock();
    finished_.push_back(std::move(completion));
    changed_.notify_all();
  }
}

}  // namespace hw::run
