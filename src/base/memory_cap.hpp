#pragma once

#include <cstdint>
#include <optional>

/// A limit on the process's address space, as `ulimit -v` sets.
namespace hw {

/// Throws a Failure where the cap is too low to work under. Under any other, it makes the aborts and crashes with which
/// libraries meet a refused allocation end the process with a message and status 1.
void respect_memory_cap();

/// What queries may hold under the cap. Nothing where there is none.
std::optional<std::uint64_t> memory_under_cap();

}  // namespace hw
