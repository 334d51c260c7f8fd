#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace hw::run {

/// Runs jobs on a few threads, and hands what each has left to do back to the one thread that owns the pool.
class JobPool {
 public:
  using Completion = std::function<void()>;
  using Job = std::function<Completion()>;  ///< must not throw

  JobPool() = default;
  JobPool(const JobPool&) = delete;
  JobPool& operator=(const JobPool&) = delete;
  /// Drops the jobs that have not started, and waits for the others.
  ~JobPool();

  void submit(Job job);
  /// Whether any job has been submitted and not yet completed.
  [[nodiscard]] bool is_busy() const { return outstanding_ > 0; }
  /// Runs one completion, waiting up to `seconds` for it. False if none came.
  bool complete_one(double seconds);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  std::deque<Completion> finished_;
  bool closing_ = false;
  std::size_t outstanding_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace hw::run
