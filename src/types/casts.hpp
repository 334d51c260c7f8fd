#pragma once

#include <optional>
#include <string_view>

#include "types/type.hpp"

namespace hw {

/// Which conversions a write may add. Each mode allows all that the one before it does.
enum class CastMode { Strict, Assign, Explicit };

std::string_view to_string(CastMode mode);
std::optional<CastMode> parse_cast_mode(std::string_view text);

/// The weakest mode that writes a `from` value to a `to` column. Nothing where no mode does.
std::optional<CastMode> weakest_mode(const Type& from, const Type& to);

}  // namespace hw
