#pragma once

#include <filesystem>

#include "run/languages/text_rows.hpp"

namespace hw::run {

/// Copies the CSV that a model printed to `copy`, in the one form that DuckDB reads without guessing. Throws a Failure
/// where its header is not the model's `@schema`, or a row is malformed.
TextRows read_printed_csv(const project::Node& node, const std::filesystem::path& printed,
                          const std::filesystem::path& copy);

}  // namespace hw::run
