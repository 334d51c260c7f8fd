#pragma once

#include "connect/files/reader.hpp"

namespace hw::connect::files {

/// Reads the files that a source's options select, matched by column name. With `Need::Columns` only
/// `Scan::columns` is filled, and it also has, as VARCHAR, the names in the files that are not declared.
Scan read_source(Input& input, Need need);

}  // namespace hw::connect::files
