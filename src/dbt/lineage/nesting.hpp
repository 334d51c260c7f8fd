#pragma once

#include <string_view>

#include "lineage/syntax/resolver.hpp"

namespace hw::dbt {

/// From a catalog's `ARRAY<STRUCT<a INT64>>` or `array<struct<a:int>>`. Null for what does not spell out its parts.
lineage::syntax::Nesting::Ptr nesting_of(std::string_view type);

}  // namespace hw::dbt
