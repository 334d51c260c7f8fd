#pragma once

#include <string_view>

namespace hw::lineage::walk {

/// When a function's result is certain not to be NULL. For an aggregate, that is given at least one row.
enum class NotNull { Unknown, IfAllAre, IfAnyIs, Always };

/// Which arguments a function hands on whole, perhaps in or out of a list, so that their fields can be followed.
enum class Passes { None, First, FirstAndThird, All };

enum class Order {
  Ignored,
  Matters,  ///< unless the function sorts by all of its arguments
  Ties,     ///< it matters however the function sorts
};

/// The defaults claim nothing of a scalar function, so one that is not listed is safe.
struct FunctionTraits {
  NotNull not_null = NotNull::Unknown;
  Passes passes = Passes::None;
  Order order = Order::Ignored;
  /// It chooses among values by comparing them, so that each field of the result depends on all.
  bool compares = false;
};

FunctionTraits scalar_traits(std::string_view name);
/// Of an aggregate or a window function.
FunctionTraits aggregate_traits(std::string_view name);

/// Whether a table function makes its rows from its arguments alone.
bool is_generator(std::string_view name);

/// Whether an operator is never true when its first argument is NULL.
bool rejects_null(std::string_view name);

}  // namespace hw::lineage::walk
