#pragma once

#include <compare>
#include <string_view>
#include <vector>

namespace hw {

/// The bytes from `begin` up to `end`.
struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  auto operator<=>(const TextRange&) const = default;
};

/// What is a credential by the way it is written: in a URL, a connection string, JSON, YAML, SQL, an HTTP header, or an
/// S3 or Azure error. Takes linear time.
std::vector<TextRange> find_credentials(std::string_view text);

/// Whether a setting of this name, such as `password` or `api_token`, holds a credential.
bool names_credential(std::string_view key);

}  // namespace hw
