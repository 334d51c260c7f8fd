#pragma once

#include <string>
#include <variant>

#include "types/type.hpp"

namespace hw {

struct Unstorable {
  std::string reason;
  std::string help;
};

/// Whether it nests more than 100 deep, so that `parse_type` would not read it back from the lake's records.
bool is_too_deep(const Type& type);

/// The type that holds a `type` value exactly in the lake and in Parquet files: often `type` itself.
/// Where only some values fit, `duck::convert` fails on the others.
std::variant<Type, Unstorable> stored_type(const Type& type);

}  // namespace hw
