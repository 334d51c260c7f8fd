#pragma once

#include <cstddef>
#include <functional>

namespace hw {

std::size_t core_count();

/// Calls `work(item, worker)` for each item below `count`, on all cores. `worker` is below `core_count()`, and no two
/// calls at one time share it. Rethrows the first exception, once every thread has stopped.
void parallel_for(std::size_t count, const std::function<void(std::size_t item, std::size_t worker)>& work);

}  // namespace hw
