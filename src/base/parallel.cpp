#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/interrupt.hpp"

namespace hw {

std::size_t core_count() {
  static const std::size_t kCores = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  return kCores;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(core_count());
  const Cancellation cancellation = Cancellation::current();
  const auto drain = [&](std::size_t worker) {
    const CancellationScope scope(cancellation);
    try {
      for (std::size_t item = next++; item < count; item = next++) work(item, worker);
    } catch (...) {
      failures[worker] = std::current_exception();
      next = count;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t worker = 1; worker < std::min(count, core_count()); ++worker) threads.emplace_back(drain, worker);
    drain(0);
  }
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace hw
