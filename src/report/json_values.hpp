#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "report/output.hpp"

namespace hw::report {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// `make(item)` for each item. An array even where there is none.
template <class Items, class Make>
Json array_of(const Items& items, const Make& make) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(make(item));
  return array;
}

}  // namespace hw::report
