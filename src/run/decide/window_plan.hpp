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
  /// Where it is Stale because a change of an input reached it. It points into the journal too.
  const lake::LateWindow* late = nullptr;
  /// It is Stale, and only `restate` or a backfill builds it.
  bool is_held = false;

  /// It is Stale for being current or within the lookback.
  bool is_recent = false;

  /// Whether it is built, and is built again only where a change reaches it.
  [[nodiscard]] bool is_kept() const { return built != nullptr && !is_recent; }
  [[nodiscard]] bool is_only_copy() const {
    return late != nullptr && late->cause == lake::LateWindow::Cause::OnlyCopy;
  }
};

std::string_view to_string(WindowState::Kind kind);

/// One for each of `windows`. Without an assessment, none is stale for being recent.
std::vector<WindowState> window_states(const Context& context, NodeId id, const Assessment* assessment,
                                       const std::vector<lake::NamedWindow>& windows);

/// Null where the table's windows have not been held against its inputs since it was last replaced.
const lake::WindowCheck* last_check(const Context& context, NodeId id);

/// Whether the windows that a change reaches can be found, by computing them again here.
bool can_check_windows(const project::Node& node, const analysis::NodeAnalysis& analysed);
bool can_check_windows(const Context& context, NodeId id, const Assessment& assessment);

/// What to say of the stale windows that a run leaves, and of those that an input may have changed under.
Diagnostics window_warnings(const Context& context, NodeId id, const std::vector<WindowState>& states,
                            const InputVersionMap& now, bool can_check);

}  // namespace hw::run
