#pragma once

#include <optional>
#include <string_view>

#include "types/type.hpp"

namespace hw {

/// Which conversions a write may add. Each mode allows all that the one before it does.
enum class CastMode { Strict, Assign, Explicit };

std::string_view to_string(CastMode mode);

/// The weakest mode that writes a `from` value to a `to` column. Nothing where no mode does.
std::optional<CastMode> weakest_mode(const Type& from, const Type& to);

/// Whether the types match at every depth, so that a write needs no cast. A VARCHAR's length is only a check, and a
/// type matches the one that stores it.
bool types_match(const Type& from, const Type& to);

/// Whether every `from` value has an equal `to` value, so that the cast can neither fail nor lose anything.
/// For types that are not nested.
bool holds_every_value(const Type& from, const Type& to);

}  // namespace hw
