#pragma once

#include <string>
#include <variant>

#include "types/type.hpp"

namespace hw {

struct Unstorable {
  std::string reason;
  std::string help;
};

/// The type that holds a `type` value exactly in the lake and in Parquet files: often `type` itself.
/// Where only some values fit, `duck::convert` fails on the others.
std::variant<Type, Unstorable> stored_type(const Type& type);

}  // namespace hw
