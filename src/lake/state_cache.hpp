#pragma once

#include <filesystem>
#include <optional>

#include "lake/lake.hpp"

namespace hw::lake {

/// From the bookkeeping. Its tables have no `may_have_row` yet.
LakeState read_stored_state(Lake& lake);

/// Keeps a `LakeState` on this machine for as long as the lake has exactly the same snapshots. Reading one from the
/// lake makes DuckLake load the columns of every table, and asking whether it still holds does not.
class StateCache {
 public:
  /// Takes what the file holds, where that is the lake's state now.
  StateCache(Lake& lake, std::filesystem::path file);

  [[nodiscard]] bool has_state() const { return state_.has_value(); }

  /// What `read_stored_state` gives now.
  LakeState take(Lake& lake) &&;

 private:
  std::filesystem::path file_;
  Hash version_;
  std::optional<LakeState> state_;
};

/// It quotes sources' states and the errors of windows, so `erase` removes it.
std::filesystem::path state_cache_file(const project::Project& project);

}  // namespace hw::lake
