#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connect/files/reader.hpp"

namespace hw::connect::files {

/// A check that throws a Failure where one of these files has changed since this call. A file is read more than once,
/// by Headwater and by DuckDB, and one that grows meanwhile would be loaded cut off.
std::function<void()> watch_for_changes(const std::vector<csv::TextFile>& files);

Diagnostic still_written(const std::string& name);

/// A CSV file that was just written and stops in the middle of a line may be between two writes, with a number cut in
/// half. This gives its writer up to a second to go on, so that the change is noticed.
void wait_for_unfinished_lines(const Input& input);

/// Applies `settle:`. With `may_leave`, removes the files that changed too recently, and reports them. Without it, or
/// where none would be left to tell the columns, throws a TransientFailure.
void keep_settled(const Input& input, std::vector<Entry>& files, bool may_leave);

}  // namespace hw::connect::files
