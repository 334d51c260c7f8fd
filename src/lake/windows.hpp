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

/// Whether a value of the partition column is inside a window. A DATE or a TIMESTAMP is wall time in `timezone`, and
/// stands for the instant that DuckDB casts it to, as it does when a query compares it with `$partition_start`. Of two
/// that the clocks show alike, that is the later. One that they skip is read by the offset before the change.
duck::Sql in_window(duck::Connection& connection, const Column& column, const Window& window,
                    const std::string& timezone);

/// The first instant whose wall time is inside a window by that rule. It is earlier than the window's start only where
/// the clocks have just gone back.
Instant first_showing(duck::Connection& connection, const Window& window, const std::string& timezone);

/// For each window, whether both of its ends are whole hours of wall time, with no jump of the clocks near them. Then
/// neither a cast between DATE, TIMESTAMP and TIMESTAMPTZ nor cutting a time to its hour moves a value across them.
std::vector<bool> regular_windows(duck::Connection& connection, const std::vector<NamedWindow>& windows,
                                  const std::string& timezone);

/// What PARTITIONED BY lists for a table that is created at `time`: its grain, or a coarser one where its history would
/// otherwise start as hundreds of files.
duck::Sql window_partition_keys(const project::strategy::Windowed& options, const duck::Sql& column, Instant time);

/// The last attempt at a window, and the last that succeeded. Either may be null.
struct WindowHistory {
  const WindowRecord* last = nullptr;
  const WindowRecord* built = nullptr;
};

/// One for each of `windows`. It points into `records`.
std::vector<WindowHistory> window_histories(const std::vector<NamedWindow>& windows,
                                            const std::vector<WindowRecord>& records);

}  // namespace hw::lake
