#pragma once

#include <map>
#include <string>
#include <vector>

#include "lake/windows.hpp"
#include "run/decide/staleness.hpp"

namespace hw::run {

struct WindowState {
  enum class Kind { Built, Missing, Failed, Stale };

  lake::NamedWindow named;
  Kind kind = Kind::Missing;
  /// The error of a Failed one, or why one is Stale.
  std::string detail;
  /// The write that built a Built or a Stale one. It points into the journal, until the next write.
  const lake::WindowRecord* built = nullptr;
};

std::string_view to_string(WindowState::Kind kind);

/// One for each of `windows`. Without an assessment, none is stale for being recent.
std::vector<WindowState> window_states(const Context& context, NodeId id, const Assessment* assessment,
                                       const std::vector<lake::NamedWindow>& windows);

/// For each input without partitions, the labels of the Built windows that read another version of it than `now`.
std::map<std::string, std::vector<std::string>> windows_behind_inputs(const Context& context, NodeId id,
                                                                      const std::vector<WindowState>& states,
                                                                      const InputVersionMap& now);

}  // namespace hw::run
