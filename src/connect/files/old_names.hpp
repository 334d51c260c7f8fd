#pragma once

#include "connect/files/reader.hpp"

/// Under `renamed_column`, files with a column's old name and files with its new one give one column.
namespace hw::connect::files {

/// A request in which what is declared or stored under a new name is so under the old one too.
ReadRequest with_old_names(const ReadRequest& request);

/// Leaves only the new names in `Contents::names` and in `scan`, whose rows may be empty.
void merge_old_names(const ReadRequest& request, Contents& contents, Scan& scan);

}  // namespace hw::connect::files
