#pragma once

#include <optional>

#include "types/type.hpp"

namespace hw {

/// The narrowest type that holds the values of both, if there is one. Structs are matched by their fields' names, and
/// keep `a`'s order. Where a DECIMAL would need more than 38 digits, a value that does not fit fails its cast.
std::optional<Type> common_type(const Type& a, const Type& b);

/// The index of the field in `type` that stands for `other`'s `index`th: by name in a struct, else by place.
std::optional<std::size_t> matching_field(const Type& type, const Type& other, std::size_t index);

}  // namespace hw
