#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"

namespace hw::project {

struct ConfigEntry;

/// A YAML value with its place in the file. `${NAME}` is still unexpanded.
struct ConfigValue {
  enum class Kind { Null, Scalar, List, Map };

  Kind kind = Kind::Null;
  std::string text;     ///< of a Scalar
  bool quoted = false;  ///< a quoted Scalar is text, whatever it looks like
  std::vector<ConfigValue> items;
  std::vector<ConfigEntry> entries;
  Span span;

  [[nodiscard]] const ConfigValue* find(std::string_view key) const;
};

struct ConfigEntry {
  Located<std::string> key;
  ConfigValue value;
};

/// Throws a Failure at the place where the YAML is malformed.
ConfigValue parse_yaml(const SourcePtr& file);
/// Likewise, but a repeated key goes to `diagnostics`, and its first value is kept.
ConfigValue parse_yaml(const SourcePtr& file, Diagnostics& diagnostics);

/// A scalar with `${NAME}` and `${NAME:-default}` filled in. `$${` stands for `${`.
/// Throws a Failure where a needed one is unset.
std::string expand_environment(const ConfigValue& scalar);

}  // namespace hw::project
