#pragma once

#include <optional>

#include "duck/sql.hpp"

namespace hw::duck {

/// A condition that holds where casting `text` to `type` rounds nothing and drops nothing, as DuckDB's cast would
/// with '1.5' for an integer or '2026-01-01 12:00' for a DATE. It does not say that the cast succeeds.
/// Nothing for a type whose cast is exact whenever it succeeds.
std::optional<Sql> parses_exactly(const Sql& text, const Type& type);

}  // namespace hw::duck
