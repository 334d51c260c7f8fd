#include "fuzz.hpp"
#include "types/type.hpp"

void hw::fuzz(const std::string& bytes) {
  const Type type = parse_type(as_source("", bytes)->text);
  bool reads_back = false;
  try {
    reads_back = parse_type(to_string(type)) == type;
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  require(reads_back, "a type that is printed reads back");
}
