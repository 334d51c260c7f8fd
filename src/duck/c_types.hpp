#pragma once

#include <duckdb.h>

#include "types/type.hpp"

namespace hw::duck {

/// Reads a type from the C API, and destroys the handle.
Type take_type(duckdb_logical_type handle);

/// Copies a string that the C API allocated, and frees it.
std::string take_string(const char* text);

}  // namespace hw::duck
