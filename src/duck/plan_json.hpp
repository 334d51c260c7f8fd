#pragma once

#include <simdjson.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"
#include "types/type.hpp"

namespace hw::duck {

/// A value in a serialized plan. DuckDB leaves out whatever has its default, so one that is absent reads as
/// empty, zero or false.
class PlanJson {
 public:
  PlanJson() = default;
  explicit PlanJson(simdjson::dom::element element) : element_(element) {}

  explicit operator bool() const { return element_.has_value(); }
  PlanJson operator[](std::string_view key) const;
  /// An element of an array.
  [[nodiscard]] PlanJson at(std::size_t index) const;
  [[nodiscard]] std::vector<PlanJson> items() const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::size_t number() const;
  [[nodiscard]] std::vector<std::size_t> numbers() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] Type type() const;
  /// A string's text, or any other value as JSON, which keeps a number's sign and all of its digits.
  [[nodiscard]] std::string spelling() const;

  /// Hashes everything here but the expressions and operators inside it, and the names and numbers that only label.
  [[nodiscard]] Hash settings() const;

 private:
  std::optional<simdjson::dom::element> element_;
};

/// What it returns lives until the next `parse`.
class PlanParser {
 public:
  /// Absent where the plan is nested too deeply to walk.
  PlanJson parse(const std::string& json);

 private:
  simdjson::dom::parser parser_;
};

}  // namespace hw::duck
