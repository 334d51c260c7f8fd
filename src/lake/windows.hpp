#pragma once

#include <string>
#include <vector>

#include "duck/database.hpp"
#include "lake/state.hpp"
#include "project/write_options.hpp"

namespace hw::lake {

struct NamedWindow {
  Window window;
  std::string label;  ///< its start in local time, as `--from` takes it
};

/// From the window that holds `start=` to the one that holds `until`. Days, weeks and months start at local midnight,
/// however long that makes them, and weeks on Monday.
std::vector<NamedWindow> list_windows(duck::Connection& connection, const project::strategy::Windowed& options,
                                      Instant until);

/// A date, or a date and time, in `timezone`, as the span that it names: a date is its whole day. Nothing for other
/// text.
std::optional<Window> parse_local_time(duck::Connection& connection, const std::string& text,
                                       const std::string& timezone);

/// The last attempt at a window, and the last that succeeded. Either may be null.
struct WindowHistory {
  const WindowRecord* last = nullptr;
  const WindowRecord* built = nullptr;
};

/// One for each of `windows`. It points into `records`.
std::vector<WindowHistory> window_histories(const std::vector<NamedWindow>& windows,
                                            const std::vector<WindowRecord>& records);

}  // namespace hw::lake
