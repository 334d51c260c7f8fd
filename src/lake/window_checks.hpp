#pragma once

#include "lake/lake.hpp"

namespace hw::lake {

/// By `WriteRecord::table_id`.
using WindowChecks = std::map<std::string, WindowCheck>;

inline constexpr const char* kWindowChecks = "window_checks";

/// In the open transaction.
void insert_window_checks(Lake& lake, const WindowChecks& checks);

/// The latest of each table. One from before the table was last replaced or rolled back is left out.
WindowChecks select_window_checks(Lake& lake);

}  // namespace hw::lake
