#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace hw {

/// A 128-bit fingerprint (XXH3). It detects change, and is no defence against forgery.
struct Hash {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  [[nodiscard]] std::string hex() const;
  auto operator<=>(const Hash&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(high, low);
  }
};

Hash hash_of(std::string_view bytes);

/// Hashes a sequence of values, with their boundaries: ("ab", "c") differs from ("a", "bc").
class Hasher {
 public:
  Hasher& add(std::string_view text);
  Hasher& add(std::uint64_t number);
  Hasher& add(const Hash& hash);
  [[nodiscard]] Hash finish() const { return hash_of(bytes_); }

 private:
  std::string bytes_;
};

/// 128 random bits, as 32 hex digits.
std::string random_id();

}  // namespace hw
