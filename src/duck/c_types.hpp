#pragma once

#include <duckdb.h>

#include <optional>

#include "types/type.hpp"

namespace hw::duck {

/// Reads a type from the C API, and destroys the handle.
Type take_type(duckdb_logical_type handle);

/// A type that has no parts, as one number. Nothing for any other.
std::optional<std::int64_t> pack_type(const Type& type);
/// A handle for the caller to destroy. Null for a number that `pack_type` does not give.
duckdb_logical_type unpack_type(std::int64_t packed);

/// Copies a string that the C API allocated, and frees it.
std::string take_string(const char* text);

}  // namespace hw::duck
