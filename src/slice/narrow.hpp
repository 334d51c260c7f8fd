#pragma once

#include <map>

#include "slice/steps.hpp"

namespace hw::slice {

/// Something that a row must satisfy to matter.
struct Term {
  Expression value;
  /// With this, `value` must be that column of the slice's keys. Without, it must be true.
  std::optional<std::size_t> key;
};

/// The rows of an input that some rows of the result can depend on: those that satisfy all terms of any one path.
struct Narrowed {
  std::vector<std::string> columns;  ///< that the terms are over
  std::vector<std::vector<Term>> paths;
};

/// For each table's Origin, its rows that matter to the rows of `root` that satisfy `terms`. Computed from just those,
/// the query gives these rows right, and others wrong. With `adds_filters`, the query's own filters become terms too.
std::map<Origin, Narrowed> narrow(const Step& root, const std::vector<Term>& terms, bool adds_filters);

}  // namespace hw::slice
