#pragma once

#include "run/decide/staleness.hpp"

namespace hw::run {

/// Why an incremental table is computed in full, as far as the lake's state shows. Does no I/O.
std::optional<std::string> why_in_full(const Context& context, NodeId id, const Assessment& assessment);

}  // namespace hw::run
